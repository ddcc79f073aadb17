package pricing

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// applyFactors gives each factor a line of its own, whose quantity is the cost so far. So a bill shows the
// rates as they were published, and then what was taken off.
//
// The outcome is known only at the end. Its factor is booked there for the whole run, as a credit if need be,
// or a month that has been closed would change when a long job fails.
func (p part) applyFactors(bill *job.Bill, factors []*tariff.Factor) {
	var whole float64
	isForOutcome := func(factor *tariff.Factor) bool { return factor.Outcome != "" }
	if p.within.Has(p.run.End) && slices.ContainsFunc(factors, isForOutcome) {
		whole = p.wholeCost(bill)
	}
	for _, factor := range factors {
		base := bill.Cost
		if isForOutcome(factor) {
			if !p.within.Has(p.run.End) {
				return
			}
			base = whole
		}
		change := float64(base * (factor.Factor - 1))
		whole += float64(whole * (factor.Factor - 1))
		bill.Cost += change
		if change != 0 {
			rate := tidy(factor.Factor - 1)
			bill.Charges.Add(job.Charge{Item: factor.Item(), Quantity: base, Rate: rate, Amount: change})
		}
	}
}

// wholeCost is that of the whole run before its factors, given the part's bill.
func (p part) wholeCost(bill *job.Bill) float64 {
	if p.within.Has(p.run.Start) && p.within.Has(p.run.End) {
		return bill.Cost
	}
	p.within = job.Always
	whole, _ := p.beforeFactors() // what keeps a run from being priced does not depend on the part
	return whole.Cost
}
