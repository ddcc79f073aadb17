package queueview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var source = job.Source{Cluster: "hpc1", Scheduler: "pbs"}

// update has some jobs of ada's, and is from a processor that has read the log up to seq.
func update(epoch string, serial, seq int64, ids ...string) wire.QueueUpdate {
	u := wire.QueueUpdate{Source: source, Epoch: epoch, Serial: serial, Progress: wire.Progress{Stream: "s", Seq: seq}}
	for _, id := range ids {
		u.Waiting = append(u.Waiting, job.Live{ID: id, User: "ada", State: job.Queued})
	}
	return u
}

func reset(u wire.QueueUpdate) wire.QueueUpdate {
	u.Reset = true
	return u
}

func more(u wire.QueueUpdate) wire.QueueUpdate {
	u.More = true
	return u
}

// processor plays the processor on a broker.
type processor struct {
	*kafkatest.Broker
	t *testing.T
}

func (p processor) send(updates ...wire.QueueUpdate) {
	var records []*kgo.Record
	for _, u := range updates {
		value, err := wire.Encode(u)
		testenv.Must(p.t, err)
		records = append(records, p.Record(kafka.Queue, u.Source, u.Cluster, value))
	}
	p.Write(records...)
}

func (p processor) requests() (count int) {
	for _, record := range p.ReadAll(kafka.Snapshots) {
		notice, err := wire.Decode[wire.Notice](record.Value)
		testenv.Must(p.t, err)
		testenv.Equal(p.t, "notice", notice, wire.Notice{Source: source, Resend: true})
		count++
	}
	return count
}

func (p processor) awaitRequest() {
	testenv.Eventually(p.t, "a request for a copy", func() bool { return p.requests() > 0 })
}

// shown is what one call of Changed was given.
type shown struct {
	users, jobs []string
	change      policy.Change
}

type following struct {
	processor
	follower *Follower
	shown    chan shown
	ended    chan error
}

// follow returns when a follower of the source reads the topic, and has asked for its first copy.
func follow(t *testing.T) *following {
	f := &following{processor: processor{kafkatest.Start(t), t}, shown: make(chan shown, 100)}
	f.follower = &Follower{Only: &source, Changed: func(view *View, change policy.Change) {
		f.shown <- shown{slices.Sorted(maps.Keys(view.Users)), slices.Sorted(maps.Keys(view.Waiting)), change}
	}}
	f.ended = make(chan error, 1)
	go func() {
		f.ended <- f.follower.Run(t.Context(), f.Bus)
		close(f.ended)
	}()
	t.Cleanup(func() { <-f.ended })
	f.awaitRequest()
	return f
}

func (f *following) next() shown {
	f.t.Helper()
	testenv.Eventually(f.t, "a change", func() bool { return len(f.shown) > 0 })
	return <-f.shown
}

func TestAViewShowsOnlyWhatFollowsFromAWholeCopy(t *testing.T) {
	t.Parallel()
	first := reset(update("a", 1, 10, "1"))
	otherStream := reset(update("b", 1, 3, "2"))
	otherStream.Progress.Stream = "made again"
	otherSource := reset(update("b", 1, 11, "2"))
	otherSource.Scheduler = "other"

	for name, c := range map[string]struct {
		updates []wire.QueueUpdate
		// views are the waiting jobs at each change. requests are those after the first.
		views    []string
		requests int
	}{
		"updates in order": {
			updates: []wire.QueueUpdate{first, update("a", 2, 11, "2")},
			views:   []string{"[1]", "[1 2]"},
		},
		"updates before the copy": {
			updates:  []wire.QueueUpdate{update("a", 1, 10, "1"), reset(update("a", 2, 11, "2"))},
			views:    []string{"[2]"},
			requests: 1,
		},
		"a missed update, for which it asks once": {
			updates:  []wire.QueueUpdate{first, update("a", 3, 12, "3"), update("a", 4, 13, "4")},
			views:    []string{"[1]"},
			requests: 1,
		},
		"a new epoch": {
			updates: []wire.QueueUpdate{first, reset(update("b", 1, 10, "2")), update("b", 2, 11, "3")},
			views:   []string{"[1]", "[2]", "[2 3]"},
		},
		"a new epoch whose copy was missed": {
			updates:  []wire.QueueUpdate{first, update("b", 2, 11, "2")},
			views:    []string{"[1]"},
			requests: 1,
		},
		"a stale processor": {
			updates: []wire.QueueUpdate{
				first, reset(update("b", 1, 8, "8")), update("b", 2, 9, "9"), update("a", 2, 11, "2"),
			},
			views: []string{"[1]", "[1 2]"},
		},
		"an earlier place in another stream": {
			updates: []wire.QueueUpdate{first, otherStream},
			views:   []string{"[1]", "[2]"},
		},
		"a copy in parts": {
			updates: []wire.QueueUpdate{more(first), more(update("a", 2, 10, "2")), update("a", 3, 10, "3")},
			views:   []string{"[1 2 3]"},
		},
		"a copy that lacks a part": {
			updates:  []wire.QueueUpdate{first, more(reset(update("a", 2, 11, "2"))), update("a", 4, 11, "4")},
			views:    []string{"[1]"},
			requests: 1,
		},
		"a copy that a stale processor leaves unfinished": {
			updates: []wire.QueueUpdate{first, more(reset(update("b", 1, 10, "9"))), update("a", 2, 11, "2")},
			views:   []string{"[1]", "[1 2]"},
		},
		"another source": {
			updates: []wire.QueueUpdate{first, otherSource},
			views:   []string{"[1]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := follow(t)
			f.send(c.updates...)
			f.send(reset(update("last", 1, 99, "last")))
			for _, want := range append(c.views, "[last]") {
				testenv.Equal(t, "waiting", fmt.Sprint(f.next().jobs), want)
			}
			// Requests go out before the next poll, so they are in the topic when this update shows.
			f.send(update("last", 2, 99))
			f.next()
			testenv.Equal(t, "requests", f.requests()-1, c.requests)
		})
	}
}

func TestAnIdleUserLeavesTheViewAndIsNamedInTheChange(t *testing.T) {
	t.Parallel()
	f := follow(t)
	whole := reset(update("a", 1, 10, "1"))
	whole.Users = []job.Usage{{User: "ada", Queued: 1}, {User: "bob", Running: 1}, {User: "idle"}}
	later := update("a", 2, 11)
	later.Users = []job.Usage{{User: "bob"}}
	later.Gone = []string{"1"}
	f.send(whole, later)
	testenv.Equal(t, "users of the copy", f.next().users, []string{"ada", "bob"})
	testenv.Equal(t, "afterwards", f.next(), shown{
		users:  []string{"ada"},
		change: policy.Change{Users: []string{"bob", "ada"}, Jobs: []string{"1"}},
	})
	var read []int64
	f.follower.Read(func(view *View) { read = append(read, view.Seq) })
	testenv.Equal(t, "the places that Read shows", read, []int64{11})
}

func TestADamagedMessageIsSkippedAndANewerFormatIsNot(t *testing.T) {
	t.Parallel()
	f := follow(t)
	f.Write(f.Record(kafka.Queue, source, "", []byte("{")))
	f.send(reset(update("a", 1, 10, "1")))
	testenv.Equal(t, "waiting", f.next().jobs, []string{"1"})
	f.Write(f.Record(kafka.Queue, source, "", []byte(`{"version":999}`)))
	if err := <-f.ended; !errors.As(err, &wire.NewerFormatError{}) {
		t.Errorf("got %v", err)
	}
}

func TestAwaitPassesOverViewsThatAreTooOld(t *testing.T) {
	t.Parallel()
	p := processor{kafkatest.Start(t), t}
	since := time.Unix(1000, 0)
	isFar := func(progress wire.Progress) bool { return !progress.Current.Before(since) }
	recent := update("a", 2, 11, "2")
	recent.Progress.Current = since

	found := make(chan *View)
	go func() {
		view, err := Await(t.Context(), p.Bus, source, isFar)
		if err != nil {
			t.Error(err)
		}
		found <- view
	}()
	p.awaitRequest()
	p.send(reset(update("a", 1, 10, "1")))
	p.send(recent)
	testenv.Equal(t, "waiting jobs", len((<-found).Waiting), 2)

	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := Await(stopped, p.Bus, source, isFar); !errors.Is(err, context.Canceled) {
		t.Errorf("after a stop: %v", err)
	}
}
