package pricing

import (
	"errors"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// doubts are the reasons for not pricing amounts that the log does not tell.
var doubts = map[job.Knowledge]error{
	job.AtLeast: errors.New("the job had whole nodes, and no start record in the log gives their size; " +
		"add the log of the day that it started if that is missing, or set costs.exclusive to requested"),
	job.Unknown: errors.New("the log says neither what the job held nor what it requested"),
}

// sitePrice is what the site's own rates make of a run.
type sitePrice struct {
	amount float64
	// coversSome says that some host has a rate for its hardware. uncovered are the hosts that have none.
	coversSome bool
	uncovered  []string
}

func (s *sitePrice) coversAll() bool { return s.coversSome && len(s.uncovered) == 0 }

func (s *sitePrice) charge() []job.Charge {
	return []job.Charge{{Item: job.SiteRates, Amount: s.amount}}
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

func priceBySiteRates(run *job.Run, t *tariff.Tariff) (site sitePrice, err error) {
	if len(t.Rates) == 0 {
		return site, nil
	}
	for i := range run.Phases {
		if err := site.addPhase(run, &run.Phases[i], t); err != nil {
			return site, err
		}
	}
	slices.Sort(site.uncovered)
	site.uncovered = slices.Compact(site.uncovered)
	return site, nil
}

func (s *sitePrice) addPhase(run *job.Run, phase *job.Phase, t *tariff.Tariff) error {
	seconds := phase.Seconds()
	if !t.ChargeSuspended {
		seconds -= run.SuspendedIn(phase.Span)
	}
	held := withGPUsPlaced(phase.Allocation, run.Queue, t)
	for i := range held.Hosts {
		host := rated(&held.Hosts[i], run.Queue, t)
		if held.Knowledge != job.Known && seconds > 0 && host.goesByAmounts(held.Knowledge) {
			return doubts[held.Knowledge]
		}
		s.amount += host.hourlyPrice(&held) * float64(seconds) / 3600
		if host.hardware != nil {
			s.coversSome = true
		} else {
			s.uncovered = append(s.uncovered, host.Name)
		}
	}
	return nil
}

// withGPUsPlaced puts the GPUs that the log gives only for the whole job on the hosts whose rates have a
// price for GPUs. If the other hosts had their share, that would be free.
func withGPUsPlaced(held job.Allocation, queue string, t *tariff.Tariff) job.Allocation {
	gpus, _ := held.Shared.Get("ngpus")
	if gpus == 0 || len(held.Hosts) == 1 {
		return held
	}
	weights := make([]float64, len(held.Hosts))
	total := 0.0
	for i := range held.Hosts {
		if host := rated(&held.Hosts[i], queue, t); host.pricesGPUs() {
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
