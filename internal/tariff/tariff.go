// Package tariff holds all that decides a price: the site's rates, its node classes, and the book of instance prices.
package tariff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/nodeclass"
)

// Tariff never changes, and is safe for concurrent use.
type Tariff struct {
	// Costs has its rates in order, the most specific first.
	Costs
	Classes *nodeclass.Set
	// Book is nil without a price book.
	Book *Book
	// Consumables are the resources that some rate prices. They are sorted, since a sum of floats depends on its order.
	Consumables []string
}

// New returns a tariff without a price book.
func New(costs Costs, nodes nodeclass.Nodes) (*Tariff, error) {
	classes, err := nodeclass.New(nodes)
	if err != nil {
		return nil, err
	}
	costs.Rates = slices.Clone(costs.Rates)
	slices.SortStableFunc(costs.Rates, func(a, b Rate) int { return cmp.Compare(b.specificity(), a.specificity()) })

	var consumables []string
	for _, rate := range costs.Rates {
		consumables = slices.AppendSeq(consumables, maps.Keys(rate.ResourceHour))
	}
	slices.Sort(consumables)
	return &Tariff{Costs: costs, Classes: classes, Consumables: slices.Compact(consumables)}, nil
}

// WithBook returns a copy that has another price book.
func (t Tariff) WithBook(book *Book) *Tariff {
	t.Book = book
	return &t
}

// HardwareRate returns the rate for a host of some classes in a queue, or nil.
// It passes over rates for consumables alone, since a licence's price must not make the nodes free.
func (t *Tariff) HardwareRate(queue string, classes []string) *Rate {
	for i := range t.Rates {
		if rate := &t.Rates[i]; rate.NamesHardware && rate.covers(queue, classes) {
			return rate
		}
	}
	return nil
}

// ResourceRate returns the hourly price of one unit of a consumable, which is 0 if no rate gives one.
func (t *Tariff) ResourceRate(resource, queue string, classes []string) float64 {
	for i := range t.Rates {
		rate := &t.Rates[i]
		if hourly, ok := rate.ResourceHour[resource]; ok && rate.covers(queue, classes) {
			return hourly
		}
	}
	return 0
}

func (r *Rate) covers(queue string, classes []string) bool {
	inQueue := r.Queue == "" || r.Queue == queue
	inClass := r.Class == "" || slices.Contains(classes, r.Class)
	return inQueue && inClass
}

// specificity ranks a class above a queue, and both together above either.
func (r *Rate) specificity() (rank int) {
	if r.Class != "" {
		rank += 2
	}
	if r.Queue != "" {
		rank++
	}
	return rank
}
