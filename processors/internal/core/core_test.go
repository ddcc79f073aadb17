package core

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
	"github.com/qstream-hpc/qstream/schemas"
)

func TestRestartsAndRepeatsChangeNothing(t *testing.T) {
	var simulated strings.Builder
	testenv.Must(t, simulate.WriteLog(&simulated, simulate.Options{Seed: 1, Records: 600, Running: 8, Waiting: 10}))
	for _, log := range []string{recorded(t), simulated.String()} {
		want := newRig(t)
		want.feed(log)
		for seed := range uint64(8) {
			dice := rand.New(rand.NewPCG(seed, 0))
			got := newRig(t)
			lines := got.cut(log)
			for i := 0; i < len(lines); i++ {
				got.Add(&lines[i])
				switch dice.IntN(25) {
				case 0:
					got.restart()
				case 1: // a producer resumes from an earlier position
					i -= dice.IntN(min(i+1, 20))
				}
			}
			testenv.Equal(t, fmt.Sprint("output with seed ", seed), got.output, want.output)
			testenv.Equal(t, fmt.Sprint("usage with seed ", seed), got.usage(), want.usage())
		}
	}
}

func TestUsageMatchesTheSimulationsOwnCounts(t *testing.T) {
	for seed := range uint64(5) {
		r := newRig(t)
		cluster := simulate.New(simulate.Options{Seed: seed, Records: 2000, Running: 12, Waiting: 20})
		var documents int64
		r.Out = wire.Receiver{Job: func(wire.Document) { documents++ }}
		for record, ok := cluster.Next(); ok && !t.Failed(); record, ok = cluster.Next() {
			r.feed(string(record.Line))
			want := map[string]simulate.Usage{}
			for name, usage := range cluster.Usage() {
				if usage != (simulate.Usage{}) {
					want[name] = usage
				}
			}
			testenv.Equal(t, "after "+string(record.Line), r.counts(), want)
		}
		testenv.Equal(t, "runs", documents, cluster.Runs())
	}
}

func TestALogThatBeginsAnywhereGivesNoNegativeFigure(t *testing.T) {
	lines := strings.SplitAfter(recorded(t), "\n")
	negative := regexp.MustCompile(`[ :]-\d`)
	for first := 0; first < len(lines); first += 17 {
		r := newRig(t)
		for _, line := range lines[first:] {
			r.feed(line)
			if usage := fmt.Sprint(r.usage()); negative.MatchString(usage) {
				t.Fatalf("from line %d: %s", first+1, usage)
			}
		}
	}
}

func TestARestoredOldFileGivesDocumentsAndLeavesUsageAlone(t *testing.T) {
	r := newRig(t)
	r.feed("12/25/2026 10:00:00;S;1.h;user=ada ctime=50 start=60 \n")
	r.end = job.Position{File: "20250101T000000-b"}
	r.feed("01/01/2025 10:00:00;S;2.h;user=bob ctime=5 start=6 \n")
	r.feed("01/01/2025 10:00:00;E;1.h;user=bob ctime=1 start=2 end=3 Exit_status=0\n")
	testenv.Equal(t, "usage", r.counts(), map[string]simulate.Usage{"ada": {Running: 1}})
	testenv.Contains(t, r.output[len(r.output)-1], `"run_id"`, `"user":"bob"`)
}

func TestTheEndsOfRestoredDaysAreForgottenInTime(t *testing.T) {
	const days, endsADay = 12, 1500
	r := newRig(t)
	r.withoutEvents()
	r.Out.Job = nil
	r.feed("12/25/2026 10:00:00;Q;1.h;queue=workq \n")
	r.end = job.Position{File: "20250101T000000-b"}
	for n := range days * endsADay {
		day := 1 + n/endsADay
		r.feed(fmt.Sprintf("01/%02d/2025 10:00:00;E;%d.h;user=bob ctime=1 start=2 end=3 Exit_status=0\n", day, n))
	}
	// Two periods are kept, and each takes three of these days to fill.
	if kept := r.Log(source).backfill.tracker.Remembered(); kept == 0 || kept > 6*endsADay {
		t.Errorf("%d of %d ends are remembered", kept, days*endsADay)
	}
}

func TestTooManyClustersAreRefused(t *testing.T) {
	r := newRig(t)
	line := r.cut("12/25/2026 10:00:00;r;1.h;")[0]
	for n := range maxSources + 1 {
		line.Cluster = fmt.Sprint("c", n)
		r.Add(&line)
	}
	testenv.Contains(t, r.output[maxSources-1], `"type":"r"`)
	testenv.Contains(t, r.output[maxSources], "reject more than 1000 clusters")
}

func TestTooManyLiveJobsAreRefused(t *testing.T) {
	r := newRig(t)
	r.withoutEvents()
	waiting := &runs.Job{Heard: time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC).Unix()}
	tracked := r.Log(source).live.tracker.Jobs
	for n := range maxLiveJobs - 1 {
		tracked[strconv.Itoa(n)] = waiting
	}
	r.feed("12/25/2026 10:00:00;Q;1.h;queue=q\n12/25/2026 10:00:00;Q;2.h;queue=q\n12/25/2026 10:00:00;Q;1.h;queue=q")
	testenv.Equal(t, "rejects", len(r.output), 1)
	testenv.Contains(t, r.output[0], "more than 1000000 jobs are live")
}

func TestATailIsTakenOnceThoughItsLineComesAgainWhole(t *testing.T) {
	r := newRig(t)
	r.withoutEvents()
	line := r.cut("12/25/2026 10:00:00;E;1.h;user=ada start=2 end=3")[0]
	tail := line
	tail.Kind = wire.KindTail
	r.Add(&tail)
	testenv.Equal(t, "documents of the tail", len(r.output), 1)
	r.Out.Event = func(job.Source, []byte) { t.Error("the record came again") }
	r.Add(&line)
	testenv.Equal(t, "position", r.Log(source).Files[line.File].Next, r.end.Offset)
}

func TestLinesThatCannotBeUsedAreRejectedWithTheReason(t *testing.T) {
	for want, spoil := range map[string]func(*wire.Line){
		"it has 9000000 bytes":      func(line *wire.Line) { line.Kind, line.Length = wire.KindOversize, 9_000_000 },
		"time zone is unknown here": func(line *wire.Line) { line.Timezone = "Mars/Olympus" },
	} {
		r := newRig(t)
		line := r.cut("12/25/2026 10:00:00;r;1.h;")[0]
		spoil(&line)
		r.Add(&line)
		testenv.Contains(t, strings.Join(r.output, "|"), "reject ", want)
	}
}

func TestSeqRisesEvenWhereTheLinesNumbersDoNot(t *testing.T) {
	r := newRig(t)
	// The rig numbers a line by its offset in its file, so here the numbers are 0, 27 and 0.
	r.feed("12/25/2026 10:00:00;r;9.h;\n12/25/2026 10:00:00;Q;1.h;user=ada ctime=1")
	r.end = job.Position{File: "20261226T000000-b"}
	r.feed("12/26/2026 00:00:00;r;2.h;")
	var seqs []int64
	for _, message := range r.output {
		var event schemas.Event
		testenv.Must(t, json.Unmarshal([]byte(message), &event))
		seqs = append(seqs, event.Seq)
	}
	testenv.Equal(t, "seqs", seqs, []int64{0, 27, 28})
}

func FuzzMessagesAreJSON(f *testing.F) {
	lines := strings.SplitAfter(recorded(f), "\n")
	for i := 0; i+6 < len(lines); i += 20 {
		f.Add(strings.Join(lines[i:i+6], ""))
	}
	f.Fuzz(func(t *testing.T, log string) {
		r := newRig(t)
		r.feed(log)
		r.Finish()
		for _, message := range r.output {
			if !strings.HasPrefix(message, "reject ") && !json.Valid([]byte(message)) {
				t.Fatal(message)
			}
		}
		_, err := wire.Encode(r.usage())
		testenv.Must(t, err)
	})
}
