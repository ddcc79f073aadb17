package spend

import (
	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
)

// Run is one version of a run, with the means to price any part of it. It is valid only during a call.
type Run struct {
	*job.Run
	// Bill is that of the whole run.
	Bill *job.Bill
	// View tells who pays.
	View *document.View
	// Price gives the bill for the run's time within a span.
	Price func(within job.Span) job.Bill

	// Rank, IsFinal and Settles are as for a wire.Document.
	Rank    int
	IsFinal bool
	Settles []string
}

// costIn is 0 for a run that cannot be priced.
func (r *Run) costIn(span job.Span) float64 {
	switch {
	case r.Bill.Unpriced != nil || span.Seconds() == 0:
		return 0
	case span.Has(r.Start) && span.Has(r.End): // as with most runs
		return r.Bill.Cost
	}
	return r.Price(span).Cost
}

// entry prices the run's part in each budget, and in each of its last days.
func (r *Run) entry(budgets []*budget.Budget) Entry {
	entry := Entry{Rank: r.Rank, End: r.Booked()}
	for _, b := range budgets {
		if !b.Touches(r.Run) {
			continue
		}
		posting := Posting{Key: b.Key, Cost: r.costIn(b.Period), IsUnpriced: r.Bill.Unpriced != nil}
		if !posting.IsUnpriced {
			posting.Days = r.lastDaysIn(b.Period)
		}
		entry.Postings = append(entry.Postings, posting)
	}
	return entry
}

func (r *Run) lastDaysIn(period job.Span) (days []DaysCost) {
	first := max(r.Start/budget.Day*budget.Day, budget.PaceBegins(r.End))
	for day := first; day <= r.End; day += budget.Day {
		within := job.Span{From: day, To: day + budget.Day}.Overlap(period)
		if cost := r.costIn(within); cost != 0 {
			days = append(days, DaysCost{Day: day, Cost: cost})
		}
	}
	return days
}
