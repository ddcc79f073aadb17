package processors

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

func (s *site) amend(amendment wire.Amendment) { s.Write(s.RawRecord(amendment.Line(s.source))) }

func TestUsageLeavesOutAForgottenFileAlsoAfterARestart(t *testing.T) {
	s := newSite(t)
	future := fileOf("20990901")
	s.logs(queued(1, "ada"), finished(9, "ada"))
	s.appendTo(&future, strings.Replace(queued(2, "bob"), "2026", "2099", 1))
	s.amend(wire.Amendment{Forget: []job.FileID{future.File}})
	processor := s.startProcessor()
	s.awaitCommit(4)
	s.stop(processor)

	tomorrow := fileOf("20260902")
	s.appendTo(&future, queued(3, "bob"))
	s.appendTo(&tomorrow, queued(4, "ada"))
	s.startProcessor()
	s.awaitCommit(6)
	bobsKey := strings.Replace(adasKey, "ada", "bob", 1)
	testenv.Equal(t, "usage", s.lastUsage(), map[string]string{
		adasKey: "ada runs 0 and queues 2", bobsKey: "bob runs 0 and queues 0",
	})
	jobs := s.ReadAll(kafka.Jobs)
	testenv.Equal(t, "the amendment that the sink is told of", kafka.ReadJob(jobs[len(jobs)-1]).Amended, 3)

	s.amend(wire.Amendment{Restore: []job.FileID{future.File}})
	s.awaitCommit(7)
	testenv.Equal(t, "after the undoing", s.lastUsage()[bobsKey], "bob runs 0 and queues 2")
}

func TestHistoryLeavesOutForgottenFilesAndFailsIfMoreAreForgottenMeanwhile(t *testing.T) {
	s := newSite(t)
	other := fileOf("20260902")
	s.logs(finished(1, "ada"))
	s.appendTo(&other, finished(2, "ada"))
	s.amend(wire.Amendment{Forget: []job.FileID{other.File}})
	history := s.openHistory()
	testenv.Equal(t, "runs", s.describe(s.catchUp(history)), []string{"0: job 1 completed, 2 core-hours"})

	s.amend(wire.Amendment{Forget: []job.FileID{s.today.File}})
	err := history.CatchUp(t.Context(), "reading", func([]wire.Document) error { return nil })
	testenv.Equal(t, "it is refused", errors.Is(err, errAmended), true)
}

func TestABeginningThatIsSentAgainIsReadBeforeTheRest(t *testing.T) {
	s := newSite(t)
	beginning := s.today
	s.logs(finished(1, "ada"), finished(2, "ada"), finished(3, "ada"))
	s.deleteLinesBefore(2)
	s.appendTo(&beginning, finished(1, "ada"), finished(2, "ada"), finished(3, "ada"))
	s.logs(finished(4, "ada"))
	var jobs []string
	for _, described := range s.describe(s.catchUp(s.openHistory())) {
		jobs = append(jobs, strings.Fields(described)[2])
	}
	testenv.Equal(t, "jobs", jobs, []string{"1", "2", "3", "4"})

	ledger, err := ReadLedger(t.Context(), s.Bus, s.source)
	testenv.Must(t, err)
	digest := ledger.Digests[s.today.File]
	testenv.Equal(t, "the ledger", fmt.Sprint(len(ledger.Runs), digest.From, digest.Lines()), "4 0 4")
}

func TestWhatAnOffsetThatWasSetByHandPassesOverIsSent(t *testing.T) {
	s := newSite(t)
	s.logs(finished(1, "ada"), finished(2, "ada"))
	s.ResetOffset(kafka.Processors, kafka.Raw, 2)
	s.logs(queued(3, "ada"))
	s.startProcessor()
	s.awaitCommit(3)
	testenv.Equal(t, "events", s.events(), []string{"0 E 1.h", "1 E 2.h", "2 Q 3.h"})
}

func TestFindings(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 9, 1, 12, 0, 0, 0, time.UTC)
	oldName := selfcheck.Result{Source: job.Source{Cluster: "old", Scheduler: "pbs"}}
	oldName.Newest = "20260901T000000-a"
	mixed := oldName
	mixed.IsMixed = true
	for name, c := range map[string]struct {
		// Each of files is an id, and the times of its records.
		files  []string
		others []selfcheck.Result
		want   string
	}{
		"one day in two files": {files: []string{"20260901T000000-a 00:00 06:00", "20260901T060000-b 06:00 07:00"}},
		"two servers": {
			files: []string{"20260901T000000-a 00:00 06:00", "20260901T050000-b 05:00"}, want: "of the same time",
		},
		"an edit": {
			files: []string{"20260901T000000-a 00:00 06:00", "20260901T000000-a.001 00:00 07:00"}, want: "was edited",
		},
		"an edit before the newest log": {
			files: []string{"20260901T000000-a 00:00", "20260901T000000-a.001 00:00", "20260901T080000-b 08:00"},
		},
		"a zone that is ahead": {files: []string{"20260902T020000-a 02:00"}},
		"the future":           {files: []string{"20270901T000000-a 00:00"}, want: "forget 20270901T000000-a"},
		"a new name": {
			files: []string{"20260901T000000-a 00:00"}, others: []selfcheck.Result{oldName},
			want: "--all --cluster old",
		},
		"a name that two have had": {files: []string{"20260901T000000-a 00:00"}, others: []selfcheck.Result{mixed}},
		"another cluster":          {files: []string{"20260901T000000-b 00:00"}, others: []selfcheck.Result{oldName}},
	} {
		source := job.Source{Cluster: "hpc1", Scheduler: "pbs"}
		state := core.New(core.Options{})
		for _, file := range c.files {
			id, times, _ := strings.Cut(file, " ")
			line := wire.Line{Source: source, Kind: wire.KindLine, Timezone: "UTC"}
			line.File = job.FileID(id)
			for clock := range strings.FieldsSeq(times) {
				line.Text = []byte("09/01/2026 " + clock + ":00;D;1.h;requestor=ada@h")
				state.Add(&line)
				line.Position = line.End()
			}
		}
		findings := check(state.Log(source), c.others, now).Findings
		if c.want == "" {
			testenv.Equal(t, name, findings, nil)
		} else {
			testenv.Equal(t, name, len(findings), 1)
			testenv.Contains(t, fmt.Sprint(findings), c.want)
		}
	}
}

func TestANewLineAmongThoseThatAreSentAgainHidesNone(t *testing.T) {
	s := newSite(t)
	again := s.today
	s.logs(finished(1, "ada"), finished(2, "ada"), finished(3, "ada"))
	s.appendTo(&again, finished(1, "ada"))
	s.logs(finished(4, "ada"))
	s.appendTo(&again, finished(2, "ada"), finished(3, "ada"))
	s.deleteLinesBefore(3)
	testenv.Equal(t, "runs", len(s.catchUp(s.openHistory())), 4)
}
