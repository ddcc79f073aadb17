package balances

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

func newKeeper(t *testing.T, rows string) *Keeper {
	file := testenv.Write(t, filepath.Join(t.TempDir(), "budgets.csv"), "project,amount,from,to\n"+rows)
	return NewKeeper(Options{
		Sheet: budgetsheet.Settings{File: file, Currency: "USD", Zone: time.UTC},
		Log:   slog.New(slog.DiscardHandler), Metrics: prometheus.NewPedanticRegistry(), Health: &health.Registry{},
	})
}

func TestAllPartitionsCountAndOnlyThePresentPeriodDemotes(t *testing.T) {
	k := newKeeper(t, "Aero,10,2026-11,2026-12\nAero,10,2026-12,2027-01\n")
	november := time.Date(2026, 11, 30, 23, 59, 0, 0, time.UTC)
	k.began = november
	k.used = []int32{1, 4}
	part := func(partition int32, sum budget.Sum) *Part {
		sums := map[budget.Key]*budget.Sum{k.Book().All[0].Key: &sum}
		return &Part{Partition: partition, Time: november, Book: k.Book().Digest, Sums: sums}
	}
	k.Report(part(1, budget.Sum{Spent: 6}))
	k.strike(november)
	testenv.Equal(t, "over budget while a part is missing", k.Verdict().Overspent.Values, nil)
	testenv.Equal(t, "whether that is published at once", k.struck.Load() != nil, false)

	k.hear(part(4, budget.Sum{Spent: 1, Accruing: 3}))
	k.strike(november)
	testenv.Equal(t, "over budget with both", k.Verdict().Overspent.Values, []string{"aero"})
	testenv.Equal(t, "doubts", k.struck.Load().doubts, nil)

	later := part(4, budget.Sum{Spent: 4})
	later.Time = november.Add(time.Minute)
	k.Leave(1)
	k.Report(later)
	k.strike(later.Time)
	testenv.Equal(t, "over budget in December", k.Verdict().Overspent.Values, nil)
	testenv.Contains(t, fmt.Sprint(k.struck.Load().doubts), "no processor reports", "[1]")

	k.strike(november)
	testenv.Equal(t, "whether it publishes while another has the first partition", k.struck.Load() != nil, false)
}

func TestWhatIsBeingCountedIsNotPublishedAndDemotesNobodyNew(t *testing.T) {
	k := newKeeper(t, "aero,10,-,-\nhull,10,-,-\n")
	k.used = []int32{0}
	report := func(part Part, aero, hull float64) {
		part.Time = time.Now()
		part.Sums = map[budget.Key]*budget.Sum{k.Book().All[0].Key: {Spent: aero}, k.Book().All[1].Key: {Spent: hull}}
		k.Report(&part)
		k.strike(part.Time)
	}
	report(Part{IsSpoiled: true}, 0, 0)
	testenv.Equal(t, "balances before the first count", len(k.struck.Load().balances), 0)
	report(Part{Book: k.Book().Digest}, 10, 6)
	testenv.Equal(t, "after it", len(k.struck.Load().balances), 2)
	report(Part{Book: k.Book().Digest, IsSpoiled: true}, 20, 12)
	testenv.Equal(t, "over budget while sums may be doubled", k.Verdict().Overspent.Values, []string{"aero"})
}

func TestAPartOfManyBudgetsArrivesWholeOrNotAtAll(t *testing.T) {
	sent := &Part{Partition: 2, Time: time.Unix(1000, 0), Book: 7, Sums: map[budget.Key]*budget.Sum{}}
	for i := range 2*sumsAPiece + 1 {
		sent.Sums[budget.Key(i)<<40] = &budget.Sum{Spent: 1.0 / 3, Accruing: float64(i), Recent: -2, Unpriced: 5}
	}
	pieces := sent.pieces("stream")
	var a arrival
	var arrived []*Part
	for _, i := range []int{1, 2, 0, 2, 0, 1, 2} {
		if whole := a.add(2, &pieces[i]); whole != nil {
			arrived = append(arrived, whole)
		}
	}
	testenv.Equal(t, "what arrived", arrived, []*Part{sent})
}

func TestTheFeedPacesFiguresButNotAChangeOfStanding(t *testing.T) {
	all := make([]schemas.Budget, 5*messagesASecond)
	for i := range all {
		all[i] = schemas.Budget{Field: "project", Value: fmt.Sprint(i)}
	}
	f := &feed{told: map[identity]*schemas.Budget{}}
	dueAt := func(second int64) []*schemas.Budget { return f.due(&struck{balances: all}, time.Unix(1000+second, 0)) }
	testenv.Equal(t, "at first", len(dueAt(0)), len(all))
	all[1].Accruing = 1
	all[2].Over = true
	testenv.Equal(t, "a second later", dueAt(1), []*schemas.Budget{&all[2]})
	testenv.Equal(t, "after five", dueAt(5), []*schemas.Budget{&all[1]})
	all = all[1:]
	removed := dueAt(6)
	told := fmt.Sprintf("%d %s %t", len(removed), removed[0].Value, removed[0].Removed)
	testenv.Equal(t, "without the first", told, "1 0 true")
	testenv.Equal(t, "after a minute", len(dueAt(60)), len(all))
}
