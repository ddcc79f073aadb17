package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
	"github.com/qstream-hpc/qstream/schemas"
)

var source = job.Source{Cluster: "c", Scheduler: "s"}

// rig feeds a core, and keeps what comes out.
type rig struct {
	*Core
	t      testing.TB
	tariff *tariff.Tariff
	output []string
	end    job.Position
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, end: job.Position{File: "20261225T000000-a"}}
	var err error
	r.tariff, err = tariff.New(tariff.Costs{}, nodeclass.Nodes{})
	testenv.Must(t, err)
	r.reset()
	return r
}

func (r *rig) reset() {
	r.Core = New(Options{
		Stream: "stream",
		Tariff: func() *tariff.Tariff { return r.tariff },
		Usage:  &usage.Settings{NotResources: []string{"jobs_running"}},
	})
	r.Out = wire.Receiver{
		Event:  func(_ job.Source, event []byte) { r.output = append(r.output, string(event)) },
		Job:    func(d wire.Document) { r.output = append(r.output, string(d.JSON)) },
		Reject: func(reject schemas.Reject) { r.output = append(r.output, "reject "+reject.Reason) },
	}
}

func (r *rig) restart() {
	var state bytes.Buffer
	testenv.Must(r.t, r.Save(&state))
	r.reset()
	testenv.Must(r.t, r.Load(&state))
}

// cut makes the next lines of the rig's file.
func (r *rig) cut(text string) (lines []wire.Line) {
	for line := range strings.Lines(text) {
		lines = append(lines, wire.Line{Source: source, Position: r.end, Kind: wire.KindLine, Timezone: "UTC", Text: []byte(strings.TrimSuffix(line, "\n")), Seq: r.end.Offset})
		r.end = lines[len(lines)-1].End()
	}
	return lines
}

func (r *rig) feed(text string) {
	for _, line := range r.cut(text) {
		r.Add(&line)
	}
}

// counts leaves out users who have nothing.
func (r *rig) counts() map[string]simulate.Usage {
	counts := map[string]simulate.Usage{}
	for _, u := range r.Log(source).Board().Usage() {
		if u.Running+u.Suspended+u.Queued != 0 {
			counts[u.User] = simulate.Usage{Running: u.Running, Suspended: u.Suspended, Queued: u.Queued}
		}
	}
	return counts
}

func recorded(t testing.TB) string {
	return testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
}

func TestRestartsAndRepeatsChangeNothing(t *testing.T) {
	var simulated strings.Builder
	testenv.Must(t, simulate.WriteLog(&simulated, simulate.Options{Seed: 1, Records: 600, Running: 8, Waiting: 10}))
	for _, log := range []string{recorded(t), simulated.String()} {
		want := newRig(t)
		want.feed(log)
		for seed := range uint64(20) {
			dice, got := rand.New(rand.NewPCG(seed, 0)), newRig(t)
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
			testenv.Equal(t, fmt.Sprint("usage with seed ", seed), got.Log(source).Board().Usage(), want.Log(source).Board().Usage())
		}
	}
}

func TestAnEndAfterARequeueEndsTheJobAndIsPricedOnce(t *testing.T) {
	r := newRig(t)
	r.Out.Event = nil
	for _, kind := range "SRE" {
		r.feed("12/25/2026 10:00:00;" + string(kind) + ";1.h;user=ada ctime=5 start=1798192000 end=1798192800 \n")
	}
	testenv.Equal(t, "documents, users with jobs, live jobs", []int{len(r.output), len(r.counts()), r.LiveJobs()}, []int{1, 0, 0})
}

func TestUsageMatchesTheSimulationsOwnCounts(t *testing.T) {
	for seed := range uint64(5) {
		r, cluster, runs := newRig(t), simulate.New(simulate.Options{Seed: seed, Records: 4000, Running: 12, Waiting: 20}), int64(0)
		r.Out = wire.Receiver{Job: func(wire.Document) { runs++ }}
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
		testenv.Equal(t, "runs", runs, cluster.Runs())
	}
}

func TestALogThatBeginsAnywhereGivesNoNegativeFigure(t *testing.T) {
	lines := strings.SplitAfter(recorded(t), "\n")
	for first := 0; first < len(lines); first += 7 {
		r := newRig(t)
		for _, line := range lines[first:] {
			r.feed(line)
			if usage := fmt.Sprint(r.Log(source).Board().Usage()); regexp.MustCompile(`[ :]-\d`).MatchString(usage) {
				t.Fatalf("from line %d: %s", first+1, usage)
			}
		}
	}
}

func TestARestoredOldFileGivesDocumentsAndLeavesUsageAlone(t *testing.T) {
	r := newRig(t)
	r.feed("12/25/2026 10:00:00;S;1.h;user=ada ctime=50 start=60 \n")
	r.end, r.output = job.Position{File: "20250101T000000-b"}, nil
	r.feed("01/01/2025 10:00:00;S;2.h;user=bob ctime=5 start=6 \n01/01/2025 10:00:00;E;1.h;user=bob ctime=1 start=2 end=3 Exit_status=0\n")
	testenv.Equal(t, "usage", r.counts(), map[string]simulate.Usage{"ada": {Running: 1}})
	testenv.Contains(t, r.output[len(r.output)-1], `"run_id"`, `"user":"bob"`)
}

func TestTorquesRecords(t *testing.T) {
	r := newRig(t)
	var runs []string
	r.Out = wire.Receiver{Job: func(d wire.Document) {
		var j schemas.Job
		testenv.Must(t, json.Unmarshal(d.JSON, &j))
		runs = append(runs, fmt.Sprint(j.Outcome, " ", j.End-j.Start, " ", j.CoreHours))
	}}
	const end = "01/01/2026 03:00:00;E;1.h;user=ada ctime=1767225000 start=1767232800 exec_host=n1/0-3 end=1767236400 Exit_status=0\n"
	r.feed("01/01/2026 00:00:00;Q;1.h;queue=batch\n01/01/2026 00:00:00;R;1.h;\n" +
		"01/01/2026 00:00:00;S;1.h;user=ada ctime=1767225000 start=1767225600 exec_host=n1/0+n1/1 \n01/01/2026 00:30:00;R;1.h;\n" +
		"01/01/2026 02:00:00;S;1.h;user=ada ctime=1767225000 start=1767232800 exec_host=n1/0-3 \n" + end + end)
	testenv.Equal(t, "runs", runs, []string{"requeued 1800 1", "completed 3600 4"})
	testenv.Equal(t, "usage", r.counts(), map[string]simulate.Usage{})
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
	r.Out.Event = nil
	r.options.Usage = nil
	for n := range maxLiveJobs + 1 {
		r.feed(fmt.Sprintf("12/25/2026 10:00:00;Q;%d;queue=q", n))
	}
	testenv.Equal(t, "rejects", len(r.output), 1)
	testenv.Contains(t, r.output[0], "more than 1000000 jobs are live")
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
		_, err := wire.Encode(r.Log(source).Board().Usage())
		testenv.Must(t, err)
	})
}
