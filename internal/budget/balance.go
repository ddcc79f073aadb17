package budget

import (
	"math"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	// Day is the length of one in UTC, in seconds.
	Day = 24 * 60 * 60
	// PaceDays is how many whole days before today the pace goes by. A week has its weekend in it.
	PaceDays = 7
)

// PaceBegins is when the time that gives the recent pace begins. It moves once a day, so sums by day can follow it.
func PaceBegins(now int64) int64 { return (now/Day - PaceDays) * Day }

// Sum is what some runs have cost against a budget, at one time.
type Sum struct {
	// Spent is of the runs that have ended, and Accruing of those that have not.
	Spent, Accruing float64
	// Recent is the part of both from PaceBegins on.
	Recent   float64
	Unpriced int64
}

// Add adds the sum of other runs.
func (s *Sum) Add(other Sum) {
	s.Spent += other.Spent
	s.Accruing += other.Accruing
	s.Recent += other.Recent
	s.Unpriced += other.Unpriced
}

// IsUsedUp reports whether a sum has reached the amount, to the cent.
func (b *Budget) IsUsedUp(sum Sum) bool { return toCent(sum.Spent+sum.Accruing) >= b.Amount }

// forecast is the total at the period's end, if the recent pace holds.
func (b *Budget) forecast(sum Sum, now int64) float64 {
	total := sum.Spent + sum.Accruing
	recent := job.Span{From: PaceBegins(now), To: now}.Overlap(b.Period)
	if recent.Seconds() == 0 || now >= b.Period.To {
		return total
	}
	pace := max(sum.Recent, 0) / float64(recent.Seconds()) // a credit for an earlier run can make it negative
	return total + pace*float64(b.Period.To-now)
}

// toCent first drops the noise of floats, which would take 1.005 for a little less and round it down.
func toCent(amount float64) float64 {
	cents := math.Round(math.Round(amount*1e8) / 1e6)
	if cents == 0 {
		return 0 // and not -0
	}
	return cents / 100
}

// Balance is the public message for a budget. Its times are in the zone of now, and it lacks the currency.
//
// Accruing takes what rounding leaves over, so that the two amounts add up to a statement's total.
func (b *Book) Balance(budget *Budget, sum Sum, now time.Time) schemas.Budget {
	spent := toCent(sum.Spent)
	balance := schemas.Budget{
		SchemaVersion: schemas.Version,
		Field:         b.Field,
		Value:         budget.Value,
		At:            now.Truncate(time.Second),
		Amount:        budget.Amount,
		Spent:         spent,
		Accruing:      toCent(toCent(sum.Spent+sum.Accruing) - spent),
		Over:          budget.IsUsedUp(sum),
		Unpriced:      sum.Unpriced,
	}
	if budget.Period.From != job.Always.From {
		balance.From = time.Unix(budget.Period.From, 0).In(now.Location())
	}
	if budget.Period.To != job.Always.To {
		balance.To = time.Unix(budget.Period.To, 0).In(now.Location())
		balance.Forecast = new(toCent(budget.forecast(sum, now.Unix())))
	}
	return balance
}
