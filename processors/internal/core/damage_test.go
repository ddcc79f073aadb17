package core

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var seeds = flag.Uint64("seeds", 40, "how many damaged logs to try")

func TestADamagedLogChargesEachRunOnce(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			records := damage(random, makeRecords(random, 60))
			r := newRig(t)
			r.configure("costs: {charge_suspended: true, rates: [{core_hour: 1}]}")
			documents := r.playDays(random, records)

			settled := settle(documents)
			testenv.Equal(t, "what an index keeps, against what convert prints", index(documents), index(settled))
			expectEachRunOnce(t, records, settled)
			testenv.Equal(t, "users with something left", len(r.counts()), 0)
			for _, usage := range r.usage() {
				testenv.Equal(t, usage.User+"'s CPUs", usage.Resources["ncpus"], 0)
			}
		})
	}
}

// damage drops one day and some records, and writes others twice: at once, or up to 200 records later.
func damage(random *rand.Rand, records []madeRecord) []madeRecord {
	missingDay := records[random.IntN(len(records))].time / day
	records = slices.DeleteFunc(records, func(record madeRecord) bool {
		return record.time/day == missingDay || random.IntN(10) == 0
	})
	for i := range slices.Backward(slices.Clone(records)) {
		if random.IntN(10) == 0 {
			delay := []int{0, random.IntN(200)}[random.IntN(2)]
			records = slices.Insert(records, min(i+1+delay, len(records)), records[i])
		}
	}
	return records
}

// playDays feeds a file for each day, and restarts at some midnights. Then the log goes on for years without jobs.
func (r *rig) playDays(random *rand.Rand, records []madeRecord) (documents []wire.Document) {
	var today int64
	feed := func(now int64, line string) {
		if now/day > today {
			today = now / day
			r.end = job.Position{File: job.FileID(time.Unix(now, 0).UTC().Format("20060102T150405-a"))}
			if random.IntN(5) == 0 {
				r.restart()
			}
		}
		r.withoutEvents()
		r.Out.Job = func(d wire.Document) {
			d.JSON = slices.Clone(d.JSON)
			documents = append(documents, d)
		}
		r.feed(line)
	}
	for _, record := range records {
		feed(record.time, record.text)
	}
	later := (today + 2*365) * day
	feed(later, time.Unix(later, 0).UTC().Format("01/02/2006 15:04:05")+";L;license;floating license hour:0\n")
	r.Finish()
	testenv.Equal(r.t, "rejects", r.output, nil)
	return documents
}

func settle(documents []wire.Document) (settled []wire.Document) {
	settler := wire.NewSettler(func(d wire.Document) { settled = append(settled, d) })
	for _, d := range documents {
		settler.Add(d)
	}
	settler.Finish()
	return settled
}

// index keeps each run's first document of the highest revision.
func index(documents []wire.Document) map[string]string {
	revisions := map[string]int{}
	kept := map[string]string{}
	for _, d := range documents {
		if _, isKept := kept[d.RunID]; !isKept || d.Revision > revisions[d.RunID] {
			revisions[d.RunID] = d.Revision
			kept[d.RunID] = string(d.JSON)
		}
	}
	return kept
}

// expectEachRunOnce looks for every run of which the log has kept a description.
func expectEachRunOnce(t *testing.T, records []madeRecord, documents []wire.Document) {
	byRun := map[string][]document.Fields{}
	for _, d := range documents {
		fields, err := document.Decode(d.JSON)
		testenv.Must(t, err)
		name := fields.Text("job_id") + " from " + fields.Text("start")
		byRun[name] = append(byRun[name], fields)
	}
	hasItsEnd := map[*trueRun]bool{}
	for _, record := range records {
		if record.run != nil {
			hasItsEnd[record.run] = hasItsEnd[record.run] || record.kind == "E"
		}
	}
	testenv.Equal(t, "runs", len(byRun), len(hasItsEnd))
	for run, hasEnd := range hasItsEnd {
		name := fmt.Sprint(run.jobID, " from ", run.start)
		if fault := faultOf(run, hasEnd, byRun[name]); fault != "" {
			t.Errorf("run %s %s. Its job's records:\n%s", name, fault, recordsOf(run.jobID, records))
		}
	}
}

// faultOf says what is wrong with a run's documents, or "". A core costs 1 an hour.
func faultOf(run *trueRun, hasEnd bool, documents []document.Fields) string {
	if len(documents) != 1 {
		return fmt.Sprint("has ", len(documents), " documents")
	}
	end, _ := documents[0].Number("end")
	cost, isPriced := documents[0].Number("cost")
	coreSeconds := (int64(end) - run.start) * run.cores
	switch {
	case hasEnd && (int64(end) != run.end || !isPriced):
		return fmt.Sprintf("ends at %.0f for %q, but its E at %d", end, documents[0].Text("cost"), run.end)
	case !isPriced && documents[0].Text("unpriced_reason") == "":
		return "has neither a cost nor a reason"
	case isPriced && int64(cost*hour+0.5) != coreSeconds:
		return fmt.Sprintf("costs %g for %d core-seconds", cost, coreSeconds)
	case isPriced && cost == 0 && documents[0].Text("outcome") != "requeued":
		return "is free, though it was not refused"
	}
	return ""
}

func recordsOf(jobID string, records []madeRecord) (text string) {
	for _, record := range records {
		if strings.Contains(record.text, ";"+jobID+".h;") {
			text += record.text
		}
	}
	return text
}
