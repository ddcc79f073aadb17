// Package balance strikes the balance of each budget from history, as it was at some time.
package balance

import (
	"context"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

// Balances are those of all budgets.
type Balances struct {
	book     *budget.Book
	at       time.Time
	currency string
	short    shortfall.Shortfall

	// lock is held to change what follows.
	lock sync.Mutex
	sums map[*budget.Budget]*sum
	// hasRun says that there was some run, and hasField that one had the budgets' field.
	hasRun, hasField bool
}

// sum is a budget.Sum that does not depend on the order of the runs.
type sum struct {
	spent, accruing, recent floatsum.Sum
	unpriced                int64
}

// Strike reads history. The zone of at is that of the result.
func Strike(ctx context.Context, book *budget.Book, at time.Time, in report.Input) (*Balances, error) {
	b := &Balances{book: book, at: at, currency: in.Tariff.Currency, sums: map[*budget.Budget]*sum{}}
	period := book.Span()
	period.To = at.Unix() + 1 // a run that ends in that very second has ended
	period.From = min(period.From, at.Unix())
	if period.From != job.Always.From {
		b.short.Period.From = time.Unix(period.From, 0).In(at.Location())
	}
	b.short.Period.To = time.Unix(min(book.Span().To, at.Unix()), 0).In(at.Location())
	b.short.IsSplit = true

	query := processors.Query{Period: period, Overlapping: true, Visit: b.add, Short: &b.short}
	if err := in.Read(ctx, &query); err != nil {
		return nil, err
	}
	if len(b.short.Logged.Sources()) == 0 && !b.hasRun {
		return b, in.WhyEmpty(&b.short)
	}
	return b, nil
}

func (b *Balances) add(run processors.PricedRun) {
	whole := run.Bill(job.Always)
	budgets, hasField := b.book.Of(run.Document(&whole))
	parts := map[*budget.Budget]budget.Sum{}
	for _, candidate := range budgets {
		if part, counts := b.partOf(run, &whole, candidate); counts {
			parts[candidate] = part
		}
	}

	b.lock.Lock()
	defer b.lock.Unlock()
	b.hasRun = true
	b.hasField = b.hasField || hasField
	if run.IsOverdue && len(parts) > 0 {
		b.short.Overdue++
	}
	for of, part := range parts {
		if b.sums[of] == nil {
			b.sums[of] = &sum{}
		}
		b.sums[of].add(part)
	}
}

// partOf takes a run that ended after the time of the balance for one that was still going.
func (b *Balances) partOf(run processors.PricedRun, whole *job.Bill, of *budget.Budget) (part budget.Sum, counts bool) {
	at := b.at.Unix()
	hasEnded := run.Outcome != job.StillRunning && run.Booked() <= at
	soFar := *of
	if !hasEnded {
		soFar.Period = of.Period.Overlap(job.Span{From: job.Always.From, To: at})
	}
	switch {
	case soFar.Period.Seconds() == 0 || !soFar.Touches(run.Run):
		return part, false
	case whole.Unpriced != nil:
		return budget.Sum{Unpriced: 1}, true
	case hasEnded:
		part.Spent = run.Bill(soFar.Period).Cost
	default:
		part.Accruing = run.Bill(soFar.Period).Cost
	}
	recent := soFar.Period.Overlap(job.Span{From: budget.PaceBegins(at), To: job.Always.To})
	if run.End >= recent.From {
		part.Recent = run.Bill(recent).Cost
	}
	return part, true
}

func (s *sum) add(part budget.Sum) {
	s.spent.Add(part.Spent)
	s.accruing.Add(part.Accruing)
	s.recent.Add(part.Recent)
	s.unpriced += part.Unpriced
}

// All are in the order of the sheet.
func (b *Balances) All() (all []schemas.Budget) {
	doubts := b.doubts()
	for _, of := range b.book.All {
		var total budget.Sum
		if s := b.sums[of]; s != nil {
			total = budget.Sum{
				Spent: s.spent.Value(), Accruing: s.accruing.Value(), Recent: s.recent.Value(), Unpriced: s.unpriced,
			}
		}
		balance := b.book.Balance(of, total, b.at)
		balance.Currency = b.currency
		balance.Doubts = doubts
		all = append(all, balance)
	}
	return all
}

func (b *Balances) doubts() []string {
	doubts := b.short.Remarks()
	if b.hasRun && !b.hasField {
		doubts = append(doubts, "No run has the field "+b.book.Field+".")
	}
	return doubts
}
