package processors

import (
	"errors"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

// adoptedDocument is what EDH would have made of finished(7, "ada").
const adoptedDocument = `{"job_id": "7", "user": "ada", "ctime": 1788220800, "start": 1788224400, "end": 1788228000,
	"run_count": "1", "Exit_status": 0, "exec_vnode": "(n1:ncpus=2)", "estimated_price_ondemand": 0.25}`

func (s *site) openHistory() *History {
	cluster := s.source.Cluster
	isWanted := func(source job.Source) bool { return source.Cluster == cluster }
	history, err := OpenHistory(s.Bus, s.Logged.Logger(), SettingsOf(s.Config), 0, isWanted)
	testenv.Must(s.t, err)
	s.t.Cleanup(history.Close)
	return history
}

func (s *site) catchUp(history *History) (all []wire.Document) {
	err := history.CatchUp(s.t.Context(), "reading", func(batch []wire.Document) error {
		all = append(all, batch...)
		return nil
	})
	testenv.Must(s.t, err)
	return all
}

func (s *site) describe(documents []wire.Document) (all []string) {
	for _, document := range documents {
		all = append(all, describeJob(decode[schemas.Job](s.t, document.JSON)))
	}
	return all
}

func TestHistoryGivesEachWantedRunOnceAndGoesOnWhereItStopped(t *testing.T) {
	s := newSite(t)
	history := s.openHistory()
	s.logs(finished(1, "ada"))
	s.WriteValues(kafka.Raw, "not from a producer")
	other := *s
	other.source.Cluster = "other"
	other.logs(finished(2, "ada"))
	testenv.Equal(t, "at first", s.describe(s.catchUp(history)), []string{"0: job 1 completed, 2 core-hours"})
	testenv.Equal(t, "with no news", s.catchUp(history), nil)

	s.logs(finished(3, "ada"))
	testenv.Equal(t, "later", s.describe(s.catchUp(history)), []string{"3: job 3 completed, 2 core-hours"})
	testenv.Equal(t, "documents published", s.documents(), nil)
}

func TestHistoryReadsRestoredFilesInTheirPlace(t *testing.T) {
	s := newSite(t)
	first := fileOf("20260830")
	second := fileOf("20260831")
	s.logs(finished(1, "ada"))
	s.appendTo(&second, "09/01/2026 01:45:00;r;1.h;", finished(3, "ada"))
	s.appendTo(&first, finished(2, "ada"), started(1, "ada"))
	s.appendTo(&first, "09/01/2026 01:15:00;z;1.h;resources_used.walltime=00:15:00")

	testenv.Equal(t, "documents", s.describe(s.catchUp(s.openHistory())), []string{
		"3: job 2 completed, 2 core-hours",
		"2: job 3 completed, 2 core-hours",
		"0: job 1 completed, 1 core-hours", // the restored files tell of half an hour's suspension
	})
}

func TestHistoryTakesATailOnlyIfNoMoreOfItCame(t *testing.T) {
	whole := finished(1, "ada")
	cut, _, _ := strings.Cut(whole, " Exit_status")
	for name, kind := range map[string]wire.Kind{"the whole line": wire.KindLine, "a longer tail": wire.KindTail} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.Write(s.record(s.today, wire.KindTail, cut), s.record(s.today, kind, whole))
			documents := s.describe(s.catchUp(s.openHistory()))
			testenv.Equal(t, "documents", documents, []string{"1: job 1 completed, 2 core-hours"})
		})
	}
}

func TestAnAdoptedDocumentKeepsItsPriceAndHasTheIDOfTheLoggedRun(t *testing.T) {
	s := newSite(t)
	index := job.Position{Name: "edh_jobs"}
	s.Write(s.record(index, wire.KindAdopted, adoptedDocument), s.record(index, wire.KindAdopted, `{"user": "ada"}`))
	s.logs(finished(7, "ada"))

	documents := s.catchUp(s.openHistory())
	if len(documents) != 2 {
		t.Fatalf("got %v, want the adopted and the logged run", s.describe(documents))
	}
	adopted := documents[0]
	logged := documents[1]
	testenv.Equal(t, "adopted", []bool{adopted.Adopted, logged.Adopted}, []bool{true, false})
	near(t, "cost", decode[schemas.Job](t, adopted.JSON).Cost, 0.25)
	testenv.Equal(t, "warnings", s.Logged.Count("an adopted document is left out"), 1)

	id, err := AdoptedRunID(s.source, []byte(adoptedDocument))
	testenv.Must(t, err)
	testenv.Equal(t, "ids", []string{adopted.RunID, id}, []string{logged.RunID, logged.RunID})
}

func TestHistorySaysHowManyLinesKafkaHasDeleted(t *testing.T) {
	s := newSite(t)
	s.logs(finished(1, "ada"), finished(2, "ada"), finished(3, "ada"))
	s.deleteLinesBefore(2)
	testenv.Equal(t, "documents", s.describe(s.catchUp(s.openHistory())), []string{"2: job 3 completed, 2 core-hours"})
	testenv.Contains(t, s.Logged.String(), "Kafka has deleted the oldest lines", "lines=2")
}

func TestHistoryStopsAtTheFirstBatchThatIsRefused(t *testing.T) {
	s := newSite(t)
	var lines []string
	for id := range 1001 {
		lines = append(lines, finished(id, "ada"))
	}
	s.logs(lines...)

	refusal := errors.New("the index is gone")
	var sizes []int
	err := s.openHistory().CatchUp(t.Context(), "reading", func(batch []wire.Document) error {
		sizes = append(sizes, len(batch))
		return refusal
	})
	testenv.Equal(t, "the error", err, refusal)
	testenv.Equal(t, "batches", sizes, []int{1000})
}

func TestANewerFormatStopsHistory(t *testing.T) {
	s := newSite(t)
	s.logsInANewerFormat()
	err := s.openHistory().CatchUp(t.Context(), "reading", func([]wire.Document) error { return nil })
	testenv.Equal[error](t, "the error", err, wire.NewerFormatError{Version: 2})
}
