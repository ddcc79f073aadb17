package queueview

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// A large copy takes a while to arrive, and asking again meanwhile would only bring another.
const resendInterval = 2 * time.Second

// Follower keeps views up to date. Its zero value follows every source.
type Follower struct {
	// Only limits it to one source.
	Only *job.Source
	// Changed, if set, is called whenever a view is whole again, at least each second while the pipeline
	// runs. It must be quick: it holds the lock that Read takes.
	Changed func(*View, policy.Change)

	mu       sync.Mutex
	replicas map[job.Source]*replica
	// parts has the beginning of each source's unfinished change. Only Run uses it.
	parts map[job.Source][]*wire.QueueUpdate
}

// Read shows each view to visit. The view must not be kept, but its jobs may.
func (f *Follower) Read(visit func(*View)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.replicas {
		if r.view != nil {
			visit(r.view)
		}
	}
}

// Run follows the queue topic from its present end until ctx ends.
func (f *Follower) Run(ctx context.Context, bus *kafka.Bus) error {
	f.mu.Lock()
	f.replicas = map[job.Source]*replica{}
	f.parts = map[job.Source][]*wire.QueueUpdate{}
	f.mu.Unlock()

	// The end is fixed before a copy is asked for, or the copy could come before the place where reading begins.
	client, err := f.readFromEnd(ctx, bus)
	if err != nil {
		return err
	}
	defer client.Close()

	var requests []wire.Notice
	if f.Only != nil {
		requests = append(requests, wire.Notice{Source: *f.Only, Resend: true})
	}
	for {
		if err := bus.Notify(ctx, bus.Shared(), requests...); err != nil {
			return err
		}
		records, err := bus.Poll(ctx, client, 100)
		if err != nil {
			return err
		}
		requests, err = f.receive(records)
		if err != nil {
			return fmt.Errorf("reading %s: %w", bus.Name(kafka.Queue), err)
		}
	}
}

func (f *Follower) readFromEnd(ctx context.Context, bus *kafka.Bus) (*kgo.Client, error) {
	ends := map[int32]kgo.Offset{}
	for partition := range bus.Partitions {
		if f.Only != nil && partition != bus.Partition(f.Only.Cluster) {
			continue
		}
		_, end, err := bus.Span(ctx, kafka.Queue, partition)
		if err != nil {
			return nil, err
		}
		ends[partition] = kgo.NewOffset().At(end)
	}
	return bus.Client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{bus.Name(kafka.Queue): ends}))
}

// receive takes in records, and returns the requests for whole copies that they call for.
func (f *Follower) receive(records []*kgo.Record) ([]wire.Notice, error) {
	var requests []wire.Notice
	for _, record := range records {
		if f.Only != nil && kafka.SourceOf(record) != *f.Only {
			continue
		}
		update, err := wire.Decode[wire.QueueUpdate](record.Value)
		if errors.As(err, &wire.NewerFormatError{}) {
			return nil, err
		}
		if err != nil {
			continue // if it was ours, the gap in serial numbers brings a new copy
		}
		parts := f.gather(&update)
		if len(parts) == 0 {
			continue
		}
		if needsCopy := f.apply(update.Source, parts); needsCopy {
			requests = append(requests, wire.Notice{Source: update.Source, Resend: true})
		}
	}
	return requests, nil
}

// gather holds the parts of a change back, and returns them all with the last. So Read never
// sees half of a change, in which jobs would be missing and others would take their rungs.
func (f *Follower) gather(update *wire.QueueUpdate) []*wire.QueueUpdate {
	parts := f.parts[update.Source]
	if len(parts) > 0 {
		last := parts[len(parts)-1]
		if last.Epoch != update.Epoch || last.Serial+1 != update.Serial {
			parts = nil // the rest of that change will never come
		}
	}
	parts = append(parts, update)
	if update.More {
		f.parts[update.Source] = parts
		return nil
	}
	delete(f.parts, update.Source)
	return parts
}

func (f *Follower) apply(source job.Source, parts []*wire.QueueUpdate) (needsCopy bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.replicas[source]
	if r == nil {
		r = &replica{}
		f.replicas[source] = r
	}
	var change policy.Change
	var last outcome
	for _, part := range parts {
		last = r.apply(part, &change)
	}
	if last == applied && f.Changed != nil {
		f.Changed(r.view, change)
	}
	if last == afterGap && time.Since(r.asked) > resendInterval {
		r.asked = time.Now()
		return true
	}
	return false
}

// Await returns a source's view once it has come far enough.
func Await(ctx context.Context, bus *kafka.Bus, source job.Source, isFar func(wire.Progress) bool) (*View, error) {
	following, stop := context.WithCancel(ctx)
	defer stop()
	var found *View
	follower := Follower{Only: &source, Changed: func(view *View, _ policy.Change) {
		if isFar(view.Progress) {
			found = view
			stop()
		}
	}}
	err := follower.Run(following, bus)
	if found == nil {
		return nil, err
	}
	return found, nil
}
