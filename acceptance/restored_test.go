package acceptance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// logDay writes a day of September 2026. A record is spelled as its type, its job and the day on which its run began.
func (s *site) logDay(day int, records ...string) {
	noon := func(day int) time.Time { return time.Date(2026, time.September, day, 12, 0, 0, 0, time.UTC) }
	var text strings.Builder
	for _, record := range records {
		var kind, attributes string
		var id, began, runCount int
		_, _ = fmt.Sscan(record, &kind, &id, &began, &runCount) // what a record lacks stays 0
		if began > 0 {
			attributes = fmt.Sprintf("user=ada ctime=5 start=%d exec_host=c1/0 exec_vnode=(c1:ncpus=1) "+
				"Resource_List.ncpus=1 Resource_List.place=excl ", noon(began).Unix())
		}
		if kind == "S" {
			attributes += "resource_assigned.ncpus=8 "
		} else if began > 0 {
			attributes += fmt.Sprintf("end=%d Exit_status=0 run_count=%d", noon(day).Unix(), runCount)
		}
		fmt.Fprintf(&text, "%s;%s;%d.h;%s\n", noon(day).Format("01/02/2006 15:04:05"), kind, id, attributes)
	}
	s.writeLog(noon(day).Format("20060102"), text.String())
}

// Job 1's requeue is on the missing day, so the topic and a replay give its first run different ids.
// So it is with job 2, which starts on that day and is aborted on the next. Job 3 starts on it, and is still running.
func TestARestoredDayDoublesNoRun(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices().set("config", runCaseFile("site.yaml"))
	s.logDay(1, "S 1 1")
	s.logDay(3, "S 1 3", "A 2")
	s.logDay(4, "E 1 3 2")
	s.run("run", "--once")
	s.logDay(2, "R 1 1 1", "S 2 2", "S 3 2")
	withoutSink := s.with("opensearch", "")
	withoutSink.run("run", "--once")
	testenv.Contains(t, s.run("replay", "--dry-run"), "1 added, 0 removed", `job "1": from lost`)
	s.run("replay")

	s.logDay(5, "E 2 2 1", "E 3 2 1")
	s.run("run", "--once")
	const coreHours = 8 * 24 * (1 + 1 + 3 + 3)
	expectFourRuns := func(when string) {
		testenv.Eventually(t, "four runs "+when, func() bool { return s.count("") == 4 })
		testenv.Equal(t, "the cost "+when, s.totalCost(`{"match_all":{}}`), coreHours)
	}
	expectFourRuns("after the sink")
	s.run("replay")
	testenv.Must(t, s.checkIndex())
	s.run("replay", "--rollback")
	expectFourRuns("after a rollback")
}
