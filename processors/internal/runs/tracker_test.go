package runs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Whole life cycles are in ../core/testdata. These tests look at what a job document does not show.

// at is an event at an epoch time, of a record without its stamp.
func at(seconds int64, record string) *job.Event {
	event := accounting.Reread("01/01/1970 00:00:00;" + record)
	event.Time = seconds
	return &event
}

func closeAll(tracker *Tracker, events ...*job.Event) (runs []*job.Run) {
	for _, event := range events {
		for _, closed := range tracker.Apply(event).Closed {
			runs = append(runs, closed.Run(job.ExclusiveHeld))
		}
	}
	return runs
}

func TestTheOutcomeAndEndOfEachWayToStop(t *testing.T) {
	const whole = ";1.h;user=ada ctime=5 start=100 end=300 "
	for records, want := range map[string]string{
		"E" + whole + "Exit_status=0":          "completed 300",
		"E" + whole + "Exit_status=2":          "failed 300",
		"E;1.h;user=ada ctime=5 start=100":     "failed 200",
		"R" + whole:                            "requeued 300",
		"R;1.h;":                               "requeued 200",
		"D;1.h;requestor=ada|E" + whole:        "deleted 300",
		"D;1.h;the node is down":               "lost 200",
		"M;1.h;destination=q":                  "lost 200",
		"C;1.h;|D;1.h;requestor=ada":           "deleted 200",
		"C;1.h;|T;1.h;|A;1.h;":                 "lost 220",
		"C;1.h;|S;1.h;user=ada start=210":      "requeued 200",
		"r;1.h;|S;1.h;user=ada start=210":      "lost 200 or later",
		"Q;1.h;user=bob ctime=199":             "lost 100 or later",
		"Q;1.h;user=ada ctime=5":               "",
		"S;1.h;user=ada ctime=5 start=100":     "",
		"a;1.h;Priority=1|D;1.h;requestor=ada": "",
	} {
		events := []*job.Event{at(100, "S;1.h;user=ada ctime=5 start=100")}
		for i, record := range strings.Split(records, "|") {
			events = append(events, at(200+10*int64(i), record))
		}
		got := ""
		for _, run := range closeAll(NewTracker(job.Source{}), events...) {
			got += fmt.Sprint(run.Outcome, " ", run.End)
			if run.EndUnknown {
				got += " or later"
			}
		}
		testenv.Equal(t, records, got, want)
	}
}

func TestPhasesFollowEachOtherAndSuspensionsLieWithin(t *testing.T) {
	run := closeAll(NewTracker(job.Source{}),
		at(20, "z;1.h;"), at(30, "r;1.h;"), // of a run before the log began
		at(90, "z;1.h;"), at(110, "r;1.h;"), // begun before this run, so not its own
		at(150, "u;1.h;user=ada exec_host=a/0*4+b/0*4+c/0"),
		at(160, "z;1.h;"), at(170, "z;1.h;"),
		at(180, "u;1.h;user=ada exec_host=a/0*4+b/0*4"),
		at(180, "c;1.h;user=ada exec_host=a/0*4"),
		at(200, "E;1.h;user=ada start=100 exec_host=b/0*4+a/0*4 end=200"),
	)[0]
	var phases []string
	for _, phase := range run.Phases {
		phases = append(phases, fmt.Sprint(phase.From, phase.To, phase.CPUs))
	}
	testenv.Equal(t, "phases", phases, []string{"100 150 9", "150 180 8", "180 200 4"})
	testenv.Equal(t, "suspensions", run.Suspensions, []job.Span{{From: 160, To: 170}, {From: 170, To: 200}})
	testenv.Equal(t, "hosts", run.Hosts, []string{"b", "a", "c"})
}

func TestOnlyWholeQuartersOfAnHourAreAWrongZone(t *testing.T) {
	const start = 1_000_000
	for late, want := range map[int64]int64{0: 0, 7205: 7200, -19800: -19800, 400: 0, 30 * 3600: 0} {
		testenv.Equal(t, fmt.Sprint("late by ", late), skewOf(&job.Event{Start: start, Time: start + late}), want)
	}
}

func TestASecondEndIsARepeatUnlessTheJobHasStartedAgain(t *testing.T) {
	tracker := NewTracker(job.Source{})
	end := func(count int) Result {
		return tracker.Apply(at(100, fmt.Sprint("E;1.h;user=ada ctime=5 start=100 end=100 run_count=", count)))
	}
	first := end(1).Closed[0].Run(job.ExclusiveHeld)
	testenv.Equal(t, "the same", end(1), Result{Outdated: true})
	testenv.Equal(t, "with another count", end(2), Result{Outdated: true})
	tracker.Apply(at(100, "S;1.h;user=ada ctime=5 start=100"))
	if second := end(3).Closed; len(second) != 1 || second[0].Run(job.ExclusiveHeld).ID == first.ID {
		t.Error("a run that began in the same second has no id of its own")
	}
}

func TestARecordThatNamesNoUserGetsItsJobsOrItsArrays(t *testing.T) {
	tracker := NewTracker(job.Source{})
	users := func() (names []string) {
		for _, id := range []string{"1.h", "2[7].h", "3.h"} {
			names = append(names, tracker.UserOf(at(0, "a;"+id+";Priority=1")))
		}
		return names
	}
	closeAll(tracker, at(0, "Q;1.h;user=ada"), at(0, "Q;2[].h;user=bob"))
	testenv.Equal(t, "while they wait", users(), []string{"ada", "bob", ""})
	runs := closeAll(tracker, at(0, "D;1.h;requestor=ada"), at(0, "E;2[].h;user=bob start=1 end=2"))
	testenv.Equal(t, "afterwards", users(), slices.Repeat([]string{""}, 3))
	testenv.Equal(t, "runs and jobs left", len(runs)+len(tracker.Jobs), 0)
}
