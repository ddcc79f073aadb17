package pricing

import (
	"errors"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// doubts are the reasons for not pricing amounts that the log does not tell.
var doubts = map[job.Knowledge]error{
	job.AtLeast: errors.New("the job had whole nodes, and no start record in the log gives their size; " +
		"add the log of the day that it started if that is missing, or set costs.exclusive to requested"),
	job.Unknown: errors.New("the log says neither what the job held nor what it requested"),
}

// sitePrice is what the site's own rates make of a run.
type sitePrice struct {
	amount  float64
	charges job.Charges
	// coversSome says that some host has a rate for its hardware. uncovered are the hosts that have none.
	coversSome bool
	uncovered  []string
}

func (s *sitePrice) coversAll() bool { return s.coversSome && len(s.uncovered) == 0 }

func (s *sitePrice) addTo(bill *job.Bill) {
	bill.Cost += s.amount
	bill.Charges = append(bill.Charges, s.charges...)
}

// instancesLeft are those of a run's nodes that must be paid for as instances.
func (s *sitePrice) instancesLeft(run *job.Run) (left fleet) {
	if !s.coversSome {
		return fleetOf(run)
	}
	for _, host := range s.uncovered {
		if slices.Contains(run.Booted, host) {
			left.up++
		} else {
			left.booting++
		}
	}
	return left
}

func (p part) bySiteRates() (site sitePrice, err error) {
	if len(p.tariff.Rates) == 0 {
		return site, nil
	}
	for i := range p.run.Phases {
		if err := p.addPhase(&site, &p.run.Phases[i]); err != nil {
			return site, err
		}
	}
	slices.Sort(site.uncovered)
	site.uncovered = slices.Compact(site.uncovered)
	return site, nil
}

func (p part) addPhase(site *sitePrice, phase *job.Phase) error {
	isInDoubt := phase.Knowledge != job.Known && p.chargedSeconds(phase.Span) > 0
	seconds := p.chargedSeconds(phase.Overlap(p.within))
	held := p.withGPUsPlaced(phase.Allocation)
	for i := range held.Hosts {
		host := p.rated(&held.Hosts[i])
		if isInDoubt && host.goesByAmounts(held.Knowledge) {
			return doubts[held.Knowledge]
		}
		hourly := host.charge(&site.charges, &held, seconds/3600)
		site.amount += hourly * seconds / 3600
		if host.hardware != nil {
			site.coversSome = true
		} else {
			site.uncovered = append(site.uncovered, host.Name)
		}
	}
	return nil
}

func (p part) chargedSeconds(span job.Span) float64 {
	if p.tariff.ChargeSuspended {
		return float64(span.Seconds())
	}
	return float64(span.Seconds() - p.run.SuspendedIn(span))
}

// withGPUsPlaced puts the GPUs that the log gives only for the whole job on the hosts whose rates have a
// price for GPUs. If the other hosts had their share, that would be free.
func (p part) withGPUsPlaced(held job.Allocation) job.Allocation {
	gpus, _ := held.Shared.Get("ngpus")
	if gpus == 0 || len(held.Hosts) == 1 {
		return held
	}
	weights := make([]float64, len(held.Hosts))
	total := 0.0
	for i := range held.Hosts {
		if host := p.rated(&held.Hosts[i]); host.pricesGPUs() {
			weights[i] = host.Weight
			total += host.Weight
		}
	}
	if total == 0 {
		return held
	}
	held.Hosts = slices.Clone(held.Hosts)
	for i := range held.Hosts {
		host := &held.Hosts[i]
		host.Placed = append(slices.Clip(host.Placed), job.Amount{Name: "ngpus", Value: gpus * weights[i] / total})
	}
	return held
}
