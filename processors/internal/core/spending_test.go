package core

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
)

// midnight begins 5 January 2026, as the simulation does.
const midnight = 1767571200

// newMeteredRig charges 1 for each CPU and second, and counts against a book.
func newMeteredRig(t *testing.T, book *budget.Book) *rig {
	r := newRig(t)
	r.configure("costs: {charge_suspended: false, rates: [{core_hour: 3600}], factors: [{outcome: lost, factor: 0}]}")
	r.CountAgainst(book)
	return r
}

func (r *rig) sumsAt(now int64) map[budget.Key]*budget.Sum {
	r.Log(source).Current = time.Unix(now, 0)
	r.Sums(now) // which finds the jobs that time has made due
	for r.PriceRunning(7) > 0 {
	}
	return r.Sums(now)
}

func (r *rig) logsAt(second int64, kind, rest string) {
	stamp := time.Unix(midnight+second, 0).UTC().Format("01/02/2006 15:04:05")
	r.feed(fmt.Sprintf("%s;%s;1.h;%s\n", stamp, kind, rest))
}

func TestARunCountsOnceThroughItsSuspensionAGuessAndItsCorrection(t *testing.T) {
	book := budget.NewBook("user", nil, []budget.Budget{
		{Value: "Ada", Period: job.Span{From: midnight, To: midnight + 100}},
		{Value: "ada", Period: job.Span{From: midnight + 100, To: job.Always.To}},
	})
	r := newMeteredRig(t, book)
	check := func(what string, second int64, want string) {
		t.Helper()
		sums := r.sumsAt(midnight + second)
		first, later := sums[book.All[0].Key], sums[book.All[1].Key]
		const format = "spent %.0f and %.0f, accruing %.0f and %.0f"
		testenv.Equal(t, what, fmt.Sprintf(format, first.Spent, later.Spent, first.Accruing, later.Accruing), want)
	}
	run := fmt.Sprintf("user=ada ctime=%d start=%d exec_host=n1/0*2 exec_vnode=(n1:ncpus=2)", midnight, midnight+10)
	r.logsAt(10, "S", run+" ")
	check("before the mark has reached the start", 9, "spent 0 and 0, accruing 0 and 0")
	check("after 20 s", 30, "spent 0 and 0, accruing 40 and 0")
	r.logsAt(40, "z", "")
	check("suspended", 60, "spent 0 and 0, accruing 60 and 0")
	r.logsAt(70, "r", "")
	check("resumed", 80, "spent 0 and 0, accruing 80 and 0")
	check("in the next period", 150, "spent 0 and 0, accruing 120 and 100")

	r.logsAt(160, "A", "Job deleted as its node is down")
	check("lost, with a credit for all of it", 170, "spent 120 and -120, accruing 0 and 0")
	r.restart()
	r.CountAgainst(book)
	for range 2 {
		r.logsAt(200, "E", fmt.Sprintf("%s end=%d Exit_status=0", run, midnight+190))
		check("after its end", 300, "spent 120 and 180, accruing 0 and 0")
	}
}

// What is kept running must equal pricing every run afresh, which is what a statement does.
func TestRunningSumsEqualPricingAllRunsAfresh(t *testing.T) {
	testenv.SkipIfShort(t, "some seconds")
	var budgets []budget.Budget
	for _, project := range []string{"aero-wing", "soc-verify", "crash-safety"} {
		for _, days := range [][2]int64{{0, 3}, {3, 30}, {1, 11}} {
			period := job.Span{From: midnight + days[0]*budget.Day + 3600, To: midnight + days[1]*budget.Day + 3600}
			budgets = append(budgets, budget.Budget{Value: project, Period: period})
		}
	}
	book := budget.NewBook("project", nil, budgets)
	r := newMeteredRig(t, book)
	reference := newRig(t)
	var ended []*job.Run
	cluster := simulate.New(simulate.Options{Seed: 3, Running: 10, Waiting: 10, RunTime: 9 * time.Hour})

	for now := int64(midnight); now < midnight+14*budget.Day; now += 5000 {
		for record, ok := cluster.NextBy(time.Unix(now, 0)); ok; record, ok = cluster.NextBy(time.Unix(now, 0)) {
			r.feed(string(record.Line))
			ended = append(ended, reference.runsClosedBy(string(record.Line), record.Time.Unix())...)
		}
		if now%35_000 == midnight%35_000 {
			r.restart()
			r.CountAgainst(book)
		}
		all := ended
		for _, going := range reference.Log(source).live.tracker.Going(now) {
			all = append(all[:len(all):len(all)], going.Run(job.ExclusiveHeld))
		}
		sums := r.sumsAt(now)
		for _, b := range book.All {
			got, want := *sums[b.Key], r.sumAfresh(all, b, now)
			off := math.Abs(got.Spent-want.Spent) + math.Abs(got.Accruing-want.Accruing)
			off += math.Abs(got.Recent - want.Recent)
			if off > 1e-3 {
				t.Fatalf("%+v at %d: got %+v, want %+v", *b, now, got, want)
			}
		}
	}
	testenv.Equal(t, "whether there were runs", len(ended) > 100, true)
}

func (r *rig) runsClosedBy(line string, now int64) (closed []*job.Run) {
	event := accounting.Reread(strings.TrimSuffix(line, "\n"))
	event.Time = now
	for _, run := range r.Log(source).live.tracker.Apply(&event).Closed {
		closed = append(closed, run.Run(job.ExclusiveHeld))
	}
	return closed
}

func (r *rig) sumAfresh(all []*job.Run, b *budget.Budget, now int64) (sum budget.Sum) {
	for _, run := range all {
		if run.Attrs.Get("project") != b.Value {
			continue
		}
		if cost := pricing.Price(run, r.tariff, b.Period).Cost; run.Outcome == job.StillRunning {
			sum.Accruing += cost
		} else {
			sum.Spent += cost
		}
		recent := b.Period.Overlap(job.Span{From: budget.PaceBegins(now), To: job.Always.To})
		sum.Recent += pricing.Price(run, r.tariff, recent).Cost
	}
	return sum
}

func TestALedgerIsWholeOnlyForTheBudgetsAndTheTariffOfAllItsRuns(t *testing.T) {
	bookOf := func(users ...string) *budget.Book {
		var budgets []budget.Budget
		for _, user := range users {
			budgets = append(budgets, budget.Budget{Value: user, Period: job.Always})
		}
		return budget.NewBook("user", nil, budgets)
	}
	r := newRig(t)
	r.tariff.Digest = "first"
	isWholeFor := func(book *budget.Book) bool {
		r.CountAgainst(book)
		return r.Ledger().IsWholeFor(book.Digest, r.tariff.Digest)
	}
	testenv.Equal(t, "before any line", isWholeFor(bookOf("alice", "bob")), true)
	r.feed(recorded(t))
	r.restart()
	testenv.Equal(t, "with a budget less", isWholeFor(bookOf("bob")), true)
	r.tariff.Digest = "second"
	testenv.Equal(t, "with another tariff", isWholeFor(bookOf("bob")), false)
	r.tariff.Digest = "first"
	testenv.Equal(t, "with the budget back", isWholeFor(bookOf("alice", "bob")), false)

	r.CountAgainst(nil)
	r.restart()
	testenv.Equal(t, "after a time without budgets", isWholeFor(bookOf("bob")), false)
}
