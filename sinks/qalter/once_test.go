package qalter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func viewOf(jobs []job.Live) *queueview.View {
	view := &queueview.View{Queue: *policy.NewQueue()}
	for _, j := range jobs {
		view.Waiting[j.ID] = &j
	}
	return view
}

func TestADryRunPrintsTheAltersOfAnyServersJobs(t *testing.T) {
	s := newSite(t)
	var printed strings.Builder
	s.Stdout = &printed
	s.Policy.Priority.DryRun = true
	s.Policy.HasOwners = true
	s.Nodes.Classes = []nodeclass.Class{{Name: "phys", Queue: "workq", Owners: []string{"physics"}}}
	jobs := queued("ada", "1[].elsewhere", "-l")
	jobs[0].Subjobs = 5
	jobs[0].Group = "physics"
	testenv.Must(t, Once(t.Context(), s.Options, viewOf(jobs)))
	testenv.Equal(t, "printed", printed.String(), "qalter -l jobs_running=0,owner_priority=100 '1[].elsewhere'\n")
	s.awaitAlters()
}

// onWrite is an io.Writer.
type onWrite func()

func (do onWrite) Write(text []byte) (int, error) {
	do()
	return len(text), nil
}

func TestADryRunEndsWhenItIsStopped(t *testing.T) {
	s := newSite(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s.Policy.Priority.DryRun = true
	s.Stdout = onWrite(func() {
		if ctx.Err() != nil {
			t.Fatal("it goes on printing")
		}
		stop()
	})
	if err := Once(ctx, s.Options, viewOf(queued("ada", "1", "2"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOnceGivesTheTurnsOfJobsThatCannotStartToOthers(t *testing.T) {
	s := newSite(t)
	s.write("status.2", "153") // gone
	s.write("status.3", "167") // started, so it still counts
	jobs := queued("ada", "1", "2", "3", "4")
	jobs[0].Queue = "stopped"
	testenv.Must(t, Once(t.Context(), s.Options, viewOf(jobs)))
	s.awaitAlters("2=0", "3=0", "4=1", "1=2")
}

func TestOnceGivesUpWhenNoJobCanBeAltered(t *testing.T) {
	s := newSite(t)
	s.write("status.all", "187")
	err := Once(t.Context(), s.Options, viewOf(queued("ada", "1", "2", "3", "4")))
	testenv.Contains(t, fmt.Sprint(err), "status 187", "qstream setup --priority --apply")
	s.awaitAlters("1=0", "2=1", "3=2")
}

func TestAltersThatAreNotUrgentGetHalfOfTheCalls(t *testing.T) {
	s := newSite(t)
	s.Policy.Priority.CallsPerMinute = 4
	sink, err := newSink(t.Context(), s.Options)
	testenv.Must(t, err)
	sink.update(viewOf(queued("ada", "1", "2", "3", "4", "5")), policy.Change{Reset: true})
	var allowed []bool
	for range 5 {
		alter, _ := sink.plan.Next(time.Now())
		wait, err := sink.writer.untilAllowed(alter.Urgent)
		testenv.Must(t, err)
		allowed = append(allowed, wait == 0)
		_, err = sink.write(t.Context(), alter)
		testenv.Must(t, err)
	}
	testenv.Equal(t, "the first that must wait, after two urgent and two others", slices.Index(allowed, false), 4)
}
