// Package tariff holds all that decides a bill: the site's rates, factors, labels and node classes, and the
// book of instance prices. Whatever has a date goes by the start of a run, so a new rate changes no earlier bill.
package tariff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
)

// Tariff never changes, and is safe for concurrent use.
type Tariff struct {
	// Costs has each of its lists in the order in which it is searched.
	Costs
	Classes *nodeclass.Set
	// Book is nil without a price book.
	Book *Book
	// Labels are in the order of their names.
	Labels []*Label
	// Consumables are the resources that some rate prices. They are sorted, since a sum of floats depends on its order.
	Consumables []string
	// Digest differs between two tariffs that may give different bills.
	Digest string
}

// New returns a tariff without a price book or labels.
func New(costs Costs, nodes nodeclass.Nodes) (*Tariff, error) {
	classes, err := nodeclass.New(nodes)
	if err != nil {
		return nil, err
	}
	costs.Currency = cmp.Or(costs.Currency, job.USD)
	costs.Rates = byPrecedence(costs.Rates)
	costs.Factors = inOrder(costs.Factors)
	newestFirst := func(a, b USDRate) int { return b.From.Compare(a.From) }
	costs.USDRates = slices.SortedFunc(slices.Values(costs.USDRates), newestFirst)

	var consumables []string
	for _, rate := range costs.Rates {
		consumables = slices.AppendSeq(consumables, maps.Keys(rate.ResourceHour))
	}
	slices.Sort(consumables)
	return &Tariff{Costs: costs, Classes: classes, Consumables: slices.Compact(consumables)}, nil
}

// ExchangeRate is what one unit of a currency cost in the site's when a run started.
func (t *Tariff) ExchangeRate(currency string, run *job.Run) (float64, error) {
	if currency == t.Currency {
		return 1, nil
	}
	if currency != job.USD {
		const format = "the price book's price is in %s, which is neither USD nor costs.currency (%s)"
		return 0, fmt.Errorf(format, currency, t.Currency)
	}
	for _, rate := range t.USDRates {
		if rate.From.HoldsFor(run) {
			return rate.Rate, nil
		}
	}
	return 0, fmt.Errorf("costs.usd_rates does not say what a dollar cost in %s when the run started", t.Currency)
}
