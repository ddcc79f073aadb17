package document

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const gigabyte = 1 << 30

// rates are the site's own, the most specific first.
type rates struct {
	list []tariff.Rate
	// consumables are sorted, because a sum of floats depends on its order.
	consumables []string
}

func newRates(configured []tariff.Rate) rates {
	rank := func(rate tariff.Rate) int { return 2*min(len(rate.Class), 1) + min(len(rate.Queue), 1) }
	r := rates{list: slices.Clone(configured)}
	slices.SortStableFunc(r.list, func(a, b tariff.Rate) int { return cmp.Compare(rank(b), rank(a)) })
	for _, rate := range r.list {
		r.consumables = slices.AppendSeq(r.consumables, maps.Keys(rate.ResourceHour))
	}
	slices.Sort(r.consumables)
	r.consumables = slices.Compact(r.consumables)
	return r
}

func (r rates) find(queue string, classes []string, has func(*tariff.Rate) bool) *tariff.Rate {
	for i := range r.list {
		rate := &r.list[i]
		if (rate.Queue == "" || rate.Queue == queue) && (rate.Class == "" || slices.Contains(classes, rate.Class)) && has(rate) {
			return rate
		}
	}
	return nil
}

// siteCharge is what the site's rates make of a run.
type siteCharge struct {
	usd float64
	// rated says that some host has a rate for its hardware. unrated are the hosts that have none.
	rated   bool
	unrated []string
}

func (b *Builder) siteCharge(run *Run) (charge siteCharge) {
	if len(b.rates.list) == 0 {
		return charge
	}
	queue := run.Attrs.Get("queue")
	for _, phase := range run.phases() {
		seconds := phase.To - phase.From
		if !b.costs.ChargeSuspended {
			seconds -= run.suspendedIn(phase.Span)
		}
		held := newHolding(phase.Attrs)
		for _, host := range held.hosts {
			hourly, rated := b.rates.hourly(held, host, queue, b.classes.Of(host.Name))
			charge.usd += hourly * float64(seconds) / 3600
			if rated {
				charge.rated = true
			} else {
				charge.unrated = append(charge.unrated, host.Name)
			}
		}
	}
	slices.Sort(charge.unrated)
	charge.unrated = slices.Compact(charge.unrated)
	return charge
}

// hourly prices what a run holds on one host. The conversions forbid fused
// multiplication, which would give other last digits on ARM than on x86.
func (r rates) hourly(held *holding, host accounting.Host, queue string, classes []string) (usd float64, rated bool) {
	// A licence's price alone must not make the nodes free.
	hardware := r.find(queue, classes, func(rate *tariff.Rate) bool { return rate.NamesHardware })
	if hardware != nil {
		usd = hardware.NodeHour +
			float64(hardware.CoreHour*held.on(host, "ncpus")) +
			float64(hardware.GPUHour*held.on(host, "ngpus")) +
			float64(hardware.MemoryGBHour*held.on(host, "mem")/gigabyte)
	}
	for _, name := range r.consumables {
		if rate := r.find(queue, classes, func(rate *tariff.Rate) bool { _, ok := rate.ResourceHour[name]; return ok }); rate != nil {
			usd += float64(rate.ResourceHour[name] * held.on(host, name))
		}
	}
	return usd, hardware != nil
}
