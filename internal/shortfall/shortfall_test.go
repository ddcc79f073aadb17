package shortfall

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

var (
	hpc1  = job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	tokyo = time.FixedZone("JST", 9*60*60)
)

// august is the start of a day in Tokyo, which in UTC is still the day before.
func august(day int) time.Time { return time.Date(2026, time.August, day, 0, 0, 0, 0, tokyo) }

func withLogsOf(days ...int) *Shortfall {
	var s Shortfall
	for _, day := range days {
		s.Logged.Add(hpc1, DayOf(august(day)), tokyo)
	}
	return &s
}

func TestOnlyThePeriodsDaysAreMissed(t *testing.T) {
	for want, period := range map[string]Period{
		"4 (2026-08-03, 2026-08-05 to 2026-08-07)": {},
		"2 (2026-08-06 to 2026-08-07)":             {From: august(6).UTC()},
		"1 (2026-08-03)":                           {To: august(5).UTC()},
		"2 (2026-08-03, 2026-08-05)":               {To: august(5).Add(time.Second)},
	} {
		s := withLogsOf(8, 2, 4, 2)
		s.Period = period
		testenv.Equal(t, "the error", fmt.Sprint(s.Err()), "days without a log: "+want)
	}
}

func TestAPeriodBeyondTheLogsIsNotedButNoError(t *testing.T) {
	s := withLogsOf(2, 3)
	s.Period = Period{From: august(2), To: august(4)}
	testenv.Equal(t, "remarks on just the logs' days", len(s.Remarks()), 0)
	for _, s.Period = range []Period{{From: august(1)}, {To: august(5)}, {From: august(3), To: august(9)}} {
		testenv.Must(t, s.Err())
		want := []string{"The period reaches beyond the logs, which cover 2026-08-02 to 2026-08-03."}
		testenv.Equal(t, "remarks", s.Remarks(), want)
	}
}

func TestOneSourcesLogDoesNotStandForAnothers(t *testing.T) {
	s := withLogsOf(1, 3)
	s.InTopic = true
	s.Logged.Add(job.Source{Cluster: "hpc2", Scheduler: "pbs"}, DayOf(august(2)), tokyo)
	testenv.Equal(t, "remarks", s.Remarks(), []string{"Days without a log of " + hpc1.String() + ": 1 (2026-08-02)."})
}

func TestLongListsAreCutButCountedWhole(t *testing.T) {
	var s Shortfall
	for i := range 31 {
		s.Logged.Add(hpc1, DayOf(august(1+2*i)), tokyo)
		s.Skipped = append(s.Skipped, File{Path: fmt.Sprint("notes", i), Why: errors.New("it is no log")})
	}
	testenv.Contains(t, fmt.Sprint(s.Remarks()), `Skipped "notes9": it is no log. Further skipped files: 21.`,
		"Days without a log: 30 (2026-08-02, ", "2026-09-09, and more until 2026-09-29).")
}

func TestEachLackIsAnError(t *testing.T) {
	for want, s := range map[string]Shortfall{
		"<nil>":                               {},
		"skipped files: 1":                    {Skipped: []File{{}}},
		"rejected lines: 2; unpriced runs: 3": {Rejected: 2, Unpriced: 3},
		"lines deleted from the raw topic: 4": {Deleted: 4},
		"unreadable adopted documents: 5":     {Unreadable: 5},
		"fields or values that no run has: 1": {Unmatched: []string{"No run has it."}},
	} {
		testenv.Equal(t, "the error", fmt.Sprint(s.Err()), want)
	}
}
