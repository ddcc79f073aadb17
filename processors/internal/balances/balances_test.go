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
	testenv.Equal(t, "doubts", (*k.struck.Load())[0].Doubts, nil)

	k.strike(november.Add(time.Minute))
	testenv.Equal(t, "over budget in December", k.Verdict().Overspent.Values, nil)
	testenv.Contains(t, fmt.Sprint((*k.struck.Load())[0].Doubts), "no processor reports", "[1 4]")

	k.Leave(1)
	k.strike(november)
	testenv.Equal(t, "whether it publishes without the first partition", k.struck.Load() != nil, false)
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
	struck := make([]schemas.Budget, 5*messagesASecond)
	for i := range struck {
		struck[i] = schemas.Budget{Field: "project", Value: fmt.Sprint(i)}
	}
	f := &feed{told: map[identity]*schemas.Budget{}}
	dueAt := func(second int64) []*schemas.Budget { return f.due(struck, time.Unix(1000+second, 0)) }
	testenv.Equal(t, "at first", len(dueAt(0)), len(struck))
	struck[1].Accruing = 1
	struck[2].Over = true
	testenv.Equal(t, "a second later", dueAt(1), []*schemas.Budget{&struck[2]})
	testenv.Equal(t, "after five", dueAt(5), []*schemas.Budget{&struck[1]})
	struck = struck[1:]
	removed := dueAt(6)
	testenv.Equal(t, "without the first", fmt.Sprintf("%d %s %t", len(removed), removed[0].Value, removed[0].Removed), "1 0 true")
	testenv.Equal(t, "after a minute", len(dueAt(60)), len(struck))
}
