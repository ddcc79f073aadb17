package live

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var (
	hpc1 = job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	noon = time.Date(2026, 9, 1, 12, 0, 0, 0, time.UTC)
)

func newClusters() *Clusters {
	quiet := slog.New(slog.DiscardHandler)
	options := Options{Log: quiet, Metrics: prometheus.NewRegistry(), Health: &health.Registry{}}
	options.Checks = selfcheck.New(hpc1, options.Log, options.Metrics, options.Health)
	return New(options)
}

func TestTheLogIsOKOnlyIfItIsCurrentAndHasARecord(t *testing.T) {
	view := &queueview.View{}
	testenv.Equal(t, "before any mark", checkLog(view, noon), Check{"Log", false, "history is being read in"})
	view.Current = noon.Add(-time.Minute)
	stale := Check{"Log", false, "last current 1m0s ago; check produce and process"}
	testenv.Equal(t, "after an old mark", checkLog(view, noon), stale)
	view.Current = noon
	testenv.Equal(t, "with no file", checkLog(view, noon).OK, false)
	view.Position.File = "20260901"
	testenv.Equal(t, "with one", checkLog(view, noon).OK, true)
}

func TestChecksPassOnWhatStagesSay(t *testing.T) {
	testenv.Equal(t, "a busy stage", checkBacklog("Index", 900, time.Second), Check{"Index", true, "keeping up"})
	slow := Check{"Index", false, "3 messages behind, for 12s"}
	testenv.Equal(t, "a slow stage", checkBacklog("Index", 3, 12*time.Second), slow)

	c := newClusters()
	c.Health.Set("process", nil)
	c.Health.Set("produce", errors.New("no log"))
	testenv.Equal(t, "this process's stages", c.OwnChecks(), []Check{{"Produce", false, "no log"}})

	for _, sink := range []struct {
		check      wire.Check
		priorities Priorities
		checks     string
	}{
		{wire.Check{Stage: wire.StageProcess}, Off, "[]"},
		{wire.Check{Stage: wire.StageQalter, IsDryRun: true}, DryRun, "[]"},
		{wire.Check{Stage: wire.StageQalter}, On, "[{Priorities true working}]"},
		{wire.Check{Stage: wire.StageQalter, Troubles: []string{"no right"}}, On, "[{Priorities false no right}]"},
	} {
		c.Checks.Report(hpc1, sink.check)
		testenv.Equal(t, "priorities", c.PrioritiesOf(hpc1), sink.priorities)
		testenv.Equal(t, "checks", fmt.Sprint(c.ChecksOf(hpc1, noon)[1:]), sink.checks)
	}
}

func TestNotesAreThoseOfTheLastWholeSnapshot(t *testing.T) {
	c := newClusters()
	send := func(taken time.Time, part int, id, comment string) {
		jobs := []job.Live{{ID: id, Note: &job.Note{Comment: comment}}}
		snapshot := &wire.SnapshotPart{Mark: wire.Mark{Time: taken}, Part: part, Parts: 2, Jobs: jobs}
		value, err := wire.Encode(wire.Notice{Source: hpc1, Snapshot: snapshot})
		testenv.Must(t, err)
		c.notes.add(&kgo.Record{Value: value})
	}
	send(noon, 0, "1.h", "no CPUs")
	send(noon, 1, "2.h", "no licence")
	send(noon.Add(time.Minute), 0, "1.h", "half of another")
	note, taken := c.Note(hpc1, "1.h")
	testenv.Equal(t, "the note", fmt.Sprint(note.Comment, " ", taken.Equal(noon)), "no CPUs true")
}

func TestASinkThatFallsSilentIsAFaultForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClusters()
		c.Checks.Report(hpc1, wire.Check{Stage: wire.StageQalter})
		time.Sleep(time.Minute)
		testenv.Equal(t, "after a minute", c.PrioritiesOf(hpc1), Silent)
		testenv.Contains(t, fmt.Sprint(c.ChecksOf(hpc1, noon)), "Priorities false the qalter sink has fallen silent")
		time.Sleep(24 * time.Hour)
		testenv.Equal(t, "after a day", c.PrioritiesOf(hpc1), Off)
	})
}
