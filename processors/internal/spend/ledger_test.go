package spend

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// The package core tests ledgers and accruals together, on logs.

func runOf(id string, rank int, isFinal bool, cost float64) *Run {
	run := &job.Run{ID: id, Start: 1000, End: 2000}
	run.Attrs = job.Attrs{{Key: "user", Value: "ada"}}
	return &Run{Run: run, Bill: &job.Bill{Cost: cost}, View: &document.View{Run: run}, Rank: rank, IsFinal: isFinal}
}

func TestHistoryCountsEachRunOnceWhetherAdoptedOrRepeated(t *testing.T) {
	book := budget.NewBook("user", nil, []budget.Budget{{Value: "ada", Period: job.Always}})
	l := NewLedger(book, "tariff")
	l.BeginHistory()
	for _, run := range []*Run{
		runOf("adopted first", adoptedRank, false, 1000), runOf("adopted first", 1, true, 1),
		runOf("adopted last", 1, true, 2), runOf("adopted last", adoptedRank, false, 1000),
		runOf("only adopted", adoptedRank, false, 4),
		runOf("repeated", 1, true, 8), runOf("repeated", 1, true, 1000),
		runOf("guessed", 1, false, 1000), runOf("guessed", 2, false, 16), runOf("guessed", 1, false, 1000),
	} {
		l.Add(book, run)
	}
	l.EndHistory()
	testenv.Equal(t, "the sum", l.Accounts[book.All[0].Key].Sum(2000), budget.Sum{Spent: 31, Recent: 31})
	testenv.Equal(t, "runs in doubt", len(l.InDoubt), 1)

	testenv.Equal(t, "whether it is right", l.IsRightFor("tariff"), true)
	l.Add(book, runOf("only adopted", 1, true, 4))
	testenv.Equal(t, "and when the log of an adopted run comes after all", l.IsRightFor("tariff"), false)
}
