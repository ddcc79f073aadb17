package pricing

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const gigabyte = 1 << 30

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

// instancesLeft is how many of a run's nodes must be paid for as instances.
func (s *sitePrice) instancesLeft(run *job.Run) float64 {
	if s.coversSome {
		return float64(len(s.uncovered))
	}
	return run.Cloud.Instances
}

func priceBySiteRates(run *job.Run, t *tariff.Tariff) (site sitePrice) {
	if len(t.Rates) == 0 {
		return site
	}
	for _, phase := range run.Phases {
		seconds := phase.Seconds()
		if !t.ChargeSuspended {
			seconds -= run.SuspendedIn(phase.Span)
		}
		for _, host := range phase.Hosts {
			held := func(resource string) float64 { return phase.On(&host, resource) }
			hourly, covered := hourlyPrice(t, run.Queue, t.Classes.Of(host.Name), held)
			site.amount += hourly * float64(seconds) / 3600
			if covered {
				site.coversSome = true
			} else {
				site.uncovered = append(site.uncovered, host.Name)
			}
		}
	}
	slices.Sort(site.uncovered)
	site.uncovered = slices.Compact(site.uncovered)
	return site
}

// hourlyPrice prices what a run holds on one host, and reports whether a rate covers its hardware.
func hourlyPrice(t *tariff.Tariff, queue string, classes []string, held func(string) float64) (float64, bool) {
	hourly := 0.0
	rate := t.HardwareRate(queue, classes)
	if rate != nil {
		hourly += rate.NodeHour
		hourly += float64(rate.CoreHour * held("ncpus"))
		hourly += float64(rate.GPUHour * held("ngpus"))
		hourly += float64(rate.MemoryGBHour * held("mem") / gigabyte)
	}
	for _, resource := range t.Consumables {
		hourly += float64(t.ResourceRate(resource, queue, classes) * held(resource))
	}
	return hourly, rate != nil
}
