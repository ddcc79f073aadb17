package shard

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

const began = 1788220800

// runsOf takes records without their stamps, by their hour. It has the last hour for the end of the log.
func runsOf(t *testing.T, period job.Span, countUntil func(int64) int64, records map[int64]string) (found []string) {
	var lock sync.Mutex
	pool := Start(Options{Period: period, Visit: func(run *Run) {
		lock.Lock()
		defer lock.Unlock()
		const format = "%s of %s: %s after %v h, overdue: %v"
		found = append(found,
			fmt.Sprintf(format, run.JobID, run.Attrs.Get("user"), run.Outcome, run.Span().Hours(), run.IsOverdue))
	}})
	for hour := range int64(1000) {
		if records[hour] == "" {
			continue
		}
		text := "09/01/2026 00:00:00;" + strings.ReplaceAll(records[hour], "BEGAN", fmt.Sprint(began))
		parsed, err := accounting.Parse(text)
		testenv.Must(t, err)
		record := core.Record{Time: began + hour*3600, Kind: parsed.Kind(), JobID: parsed.ID, Text: text}
		pool.Add(&record)
		pool.Heard(&record)
		// More than all the batches hold, so that whatever is not cloned is written over.
		for range 4 * batchesEach {
			wholeBatch := strings.Repeat("x", batchBytes)
			pool.Add(&core.Record{Kind: job.EventQueued, JobID: "0", Text: wholeBatch})
			pool.Add(&core.Record{Kind: job.EventAltered, JobID: parsed.ID + "x", Text: wholeBatch})
		}
	}
	pool.Finish(countUntil)
	slices.Sort(found)
	return found
}

func TestACorrectionTakesThePlaceOfAGuessEvenFromOutsideThePeriod(t *testing.T) {
	records := map[int64]string{
		0: "S;1.h;user=ada start=BEGAN ",
		1: "A;1.h;Job aborted",
		2: "R;2.h;user=bob start=BEGAN end=1788228000 run_count=1",
		5: "E;1.h;user=ada start=BEGAN end=1788238800 Exit_status=0",
		6: "E;1.h;user=ada start=BEGAN end=1788238800 Exit_status=0",
	}
	requeued := "2.h of bob: requeued after 2 h, overdue: false"
	testenv.Equal(t, "all runs", runsOf(t, job.Always, nil, records),
		[]string{"1.h of ada: completed after 5 h, overdue: false", requeued})
	testenv.Equal(t, "before both", runsOf(t, job.Span{From: 0, To: began}, nil, records), nil)
}

func TestARunThatIsStillGoingCountsOnlyIfAsked(t *testing.T) {
	records := map[int64]string{
		0: "S;1.h;user=ada start=BEGAN Resource_List.walltime=02:00:00 ",
		1: "S;2.h;user=bob start=BEGAN Resource_List.walltime=20:00:00 ",
		2: "S;3.h;user=cy start=1788228000 ",
		3: "C;3.h;",
	}
	testenv.Equal(t, "unasked", runsOf(t, job.Always, nil, records), nil)
	sevenHoursOn := func(latest int64) int64 { return latest + 7*3600 }
	testenv.Equal(t, "asked", runsOf(t, job.Always, sevenHoursOn, records), []string{
		"1.h of ada: running after 10 h, overdue: true",
		"2.h of bob: running after 10 h, overdue: false",
		"3.h of cy: running after 1 h, overdue: false", // it has been checkpointed
	})
}

func TestARunIsGivenUpByTheRecordsOfAnyShard(t *testing.T) {
	records := map[int64]string{0: "S;1.h;user=ada start=BEGAN Resource_List.walltime=01:00:00 ", 999: "Q;2.h;queue=q"}
	testenv.Equal(t, "runs", runsOf(t, job.Always, nil, records),
		[]string{"1.h of ada: lost after 0 h, overdue: false"})

	for id := 2; id < 12; id++ { // so that some go to another shard than job 1
		records = map[int64]string{
			0: "S;1.h;user=ada start=BEGAN ", 2: "D;1.h;requestor=ada", 4: fmt.Sprint("Q;", id, ".h;queue=q"),
			12: "A;1.h;Job aborted",
		}
		testenv.Equal(t, "before a later record", runsOf(t, job.Always, nil, records),
			[]string{"1.h of ada: deleted after 2 h, overdue: false"})
	}
}
