package processors

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/checkpoint"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	adasKey = "hpc1/openpbs-default/ada"
	bobsKey = "hpc1/openpbs-default/bob"
)

func TestLinesBecomeEventsDocumentsUsageAndRejects(t *testing.T) {
	s := newSite(t)
	s.logs(queued(1, "ada"), queued(2, "bob"))
	s.startProcessor()
	s.awaitCommit(2)
	s.logs(started(1, "ada"), finished(1, "ada"))
	s.WriteValues(kafka.Raw, "not from a producer")
	s.Write(s.record(job.Position{}, wire.KindAdopted, adoptedDocument))
	s.awaitCommit(6)

	testenv.Equal(t, "events", s.events(), []string{"0 Q 1.h", "1 Q 2.h", "2 S 1.h", "3 E 1.h"})
	testenv.Equal(t, "documents", s.documents(), []string{"3: job 1 completed, 2 core-hours"})
	document := s.ReadAll(kafka.Jobs)[0]
	testenv.Equal(t, "the document's key", string(document.Key), decode[schemas.Job](t, document.Value).RunID)
	testenv.Equal(t, "usage", s.lastUsage(), map[string]string{
		adasKey: "ada runs 0 and queues 0", bobsKey: "bob runs 0 and queues 1",
	})
	rejected := published(s, kafka.Rejects, func(r schemas.Reject) string { return r.Line })
	testenv.Equal(t, "rejects", rejected, []string{"not from a producer"})
	s.checkMetrics(map[string]float64{
		"lines_total": 4, "rejects_total": 1, "runs_total": 1, "unpriced_runs_total": 1, "starts_total": 1,
	})
}

func TestLinesAreNotCommittedUnlessTheirOutputIsWritten(t *testing.T) {
	s := newSite(t)
	s.logs(finished(1, "ada"))
	s.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed, -1)
	if err := s.startProcessor().Wait(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v, want the refusal", err)
	}
	testenv.Equal(t, "the commit", s.committed(), 0)
}

// deleteLinesBefore does what a limited retention would.
func (s *site) deleteLinesBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(s.Name(kafka.Raw), 0, offset, -1)
	responses, err := s.Admin.DeleteRecords(s.t.Context(), offsets)
	testenv.Must(s.t, err)
	testenv.Must(s.t, responses.Error())
}

func TestARestartGoesOnFromItsCheckpointAndRepeatsNothing(t *testing.T) {
	s := newSite(t)
	s.logs(queued(1, "ada"), started(1, "ada"), queued(2, "ada"), finished(3, "bob"))
	first := s.startProcessor()
	s.awaitCommit(4)
	s.stop(first)
	testenv.Equal(t, "usage left in the metrics", metric(t, s.metrics, "qstream_usage_jobs"), 0)

	s.deleteLinesBefore(4) // so only the checkpoint knows of job 2
	s.Write(s.record(fileOf("20260901"), wire.KindLine, queued(1, "ada")))
	s.logs(finished(1, "ada"))
	s.startProcessor()
	s.awaitCommit(6)

	testenv.Equal(t, "events", s.events(), []string{"0 Q 1.h", "1 S 1.h", "2 Q 2.h", "3 E 3.h", "5 E 1.h"})
	testenv.Equal(t, "documents", s.documents(), []string{
		"3: job 3 completed, 2 core-hours", "5: job 1 completed, 2 core-hours",
	})
	testenv.Equal(t, "usage", s.lastUsage()[adasKey], "ada runs 0 and queues 1")
	testenv.Equal(t, "warnings of deleted lines", s.Logged.Count("Kafka has deleted"), 0)
	s.checkMetrics(map[string]float64{"lines_total": 2, "starts_total": 0})
}

func TestWithoutAWholeCheckpointTheStateIsRebuiltInSilence(t *testing.T) {
	save := func(s *site) {
		client, err := s.Client()
		testenv.Must(s.t, err)
		defer client.Close()
		store := checkpoint.NewStore(s.Bus, 0, core.StateVersion)
		testenv.Must(s.t, store.Save(s.t.Context(), client, checkpoint.Checkpoint{Next: 3, State: []byte("no state")}))
	}
	tear := func(s *site) {
		save(s)
		manifest := s.ReadAll(kafka.Checkpoints)[1]
		withoutParts := strings.Replace(string(manifest.Value), `"first":0`, `"first":1`, 1)
		s.WriteValues(kafka.Checkpoints, withoutParts)
	}
	for name, c := range map[string]struct {
		prepare  func(*site)
		warnings int
	}{
		"none":       {func(*site) {}, 0},
		"torn":       {tear, 1},
		"unreadable": {save, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.logs(queued(1, "ada"), started(1, "ada"), finished(2, "bob"), queued(3, "ada"))
			s.SetCommitted(kafka.Processors, kafka.Raw, 3)
			c.prepare(s)
			s.startProcessor()
			s.awaitCommit(4)

			testenv.Equal(t, "events", s.events(), []string{"3 Q 3.h"})
			// The jobs topic is empty, so it gets the last document again.
			testenv.Equal(t, "documents", s.documents(), []string{"2: job 2 completed, 2 core-hours"})
			testenv.Equal(t, "usage", s.lastUsage()[adasKey], "ada runs 1 and queues 1")
			testenv.Equal(t, "warnings", s.Logged.Count("rebuilding the state"), c.warnings)
			s.checkMetrics(map[string]float64{"lines_total": 1, "starts_total": 0})
		})
	}
}

func TestLinesThatKafkaHasDeletedAreReported(t *testing.T) {
	s := newSite(t)
	s.logs(queued(1, "ada"), queued(2, "ada"))
	s.deleteLinesBefore(1)
	s.startProcessor()
	s.awaitCommit(2)
	testenv.Equal(t, "events", s.events(), []string{"1 Q 2.h"})
	testenv.Equal(t, "warnings", s.Logged.Count("Kafka has deleted lines"), 1)
}

func TestACheckpointIsDueAfterManyLinesOrSomeTime(t *testing.T) {
	s := newSite(t)
	client, err := s.Client()
	testenv.Must(t, err)
	defer client.Close()
	saver := newSaver(s.Bus, s.Logged.Logger(), 0)
	state, _, err := saver.restore(t.Context(), core.Options{})
	testenv.Must(t, err)

	for _, step := range []struct {
		what       string
		age        time.Duration
		next, want int64
	}{
		{"too few lines", 0, 19_999, 0},
		{"enough lines", 0, 20_000, 20_000},
		{"time but no line", 5 * time.Minute, 20_000, 20_000},
		{"a line, too soon", 4 * time.Minute, 20_001, 20_000},
		{"a line, and time", 5 * time.Minute, 20_001, 20_001},
	} {
		saver.lastTime = time.Now().Add(-step.age)
		saver.saveIfDue(t.Context(), client, state, step.next)
		saver.wait()
		saved, err := checkpoint.NewStore(s.Bus, 0, core.StateVersion).Load(t.Context())
		testenv.Must(t, err)
		testenv.Equal(t, step.what, saved.Next, step.want)
	}
	testenv.Equal(t, "records, of which a checkpoint has two", len(s.ReadAll(kafka.Checkpoints)), 4)
}

func TestANewerFormatStopsTheProcessor(t *testing.T) {
	for name, write := range map[string]func(*site){
		"a line":   (*site).logsInANewerFormat,
		"a notice": func(s *site) { s.WriteValues(kafka.Snapshots, `{"version":2,"body":[]}`) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			write(s)
			testenv.Equal[error](t, "the error", s.startProcessor().Wait(), wire.NewerFormatError{Version: 2})
			testenv.Equal(t, "the commit", s.committed(), 0)
		})
	}
}

func TestASnapshotCorrectsUsageAndAMarkTellsThePresent(t *testing.T) {
	s := newSite(t)
	s.logs(queued(1, "ada"))
	mark := wire.Mark{Time: time.Unix(1788220900, 0), Position: s.today}
	listed := []job.Live{{ID: "2.h", User: "bob", Queue: "workq", State: job.Queued}}
	s.WriteValues(kafka.Snapshots, "not a notice", "{}")
	s.notify(wire.Notice{Snapshot: &wire.SnapshotPart{Mark: mark, Parts: 1, Jobs: listed}})
	s.notify(wire.Notice{Mark: &mark})
	processor := s.startProcessor()

	s.awaitUpdate("the mark", func(u wire.QueueUpdate) bool { return u.Progress.Current.Equal(mark.Time) })
	s.checkMetrics(map[string]float64{"snapshot_corrections_total": 2, "current_timestamp_seconds": 1788220900})
	s.stop(processor)
	testenv.Equal(t, "bob's usage", s.lastUsage()[bobsKey], "bob runs 0 and queues 1")
	testenv.Equal(t, "warnings", s.Logged.Count("a message that qstream did not write"), 2)
}

func TestAReaderThatAsksGetsTheWholeQueueInParts(t *testing.T) {
	const jobs = 30 // of 20 kB each, which is more than one message takes
	s := newSite(t)
	var lines []string
	for id := range jobs {
		lines = append(lines, queued(id, "ada")+"Resource_List.select=1:host="+strings.Repeat("n", 20_000)+" ")
	}
	s.logs(lines...)
	s.startProcessor()
	s.awaitCommit(jobs)
	before := int64(len(s.ReadAll(kafka.Queue)))

	s.notify(wire.Notice{Resend: true})
	first := s.awaitUpdate("a copy", func(u wire.QueueUpdate) bool { return u.Serial == before+1 })
	second := s.awaitUpdate("its rest", func(u wire.QueueUpdate) bool { return u.Serial == before+2 })
	testenv.Equal(t, "reset", []bool{first.Reset, second.Reset}, []bool{true, false})
	testenv.Equal(t, "more", []bool{first.More, second.More}, []bool{true, false})
	testenv.Equal(t, "jobs", len(first.Waiting)+len(second.Waiting), jobs)
}
