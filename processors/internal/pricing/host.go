package pricing

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const gigabyte = 1 << 30

// ratedHost is one of a run's hosts, with what decides its rates.
type ratedHost struct {
	*job.Host
	part
	classes []string
	// hardware is nil if no rate covers the host.
	hardware *tariff.Rate
}

func (p part) rated(host *job.Host) ratedHost {
	classes := p.tariff.ClassesOf(host)
	return ratedHost{Host: host, part: p, classes: classes, hardware: p.tariff.HardwareRate(p.run, classes)}
}

// resourceRate is 0 if no rate gives one.
func (h *ratedHost) resourceRate(resource string) float64 {
	if rate := h.tariff.ResourceRate(resource, h.run, h.classes); rate != nil {
		return rate.ResourceHour[resource]
	}
	return 0
}

// charge adds what a run holds on the host for some time to its charges, and returns the price of an hour of it.
func (h *ratedHost) charge(charges *job.Charges, held *job.Allocation, hours float64) (hourly float64) {
	add := func(item job.Item, rate, units float64) {
		hourly += float64(rate * units)
		if quantity := units * hours; rate > 0 && quantity > 0 {
			charges.Add(job.Charge{Item: item, Quantity: quantity, Rate: rate, Amount: float64(quantity * rate)})
		}
	}
	if rate := h.hardware; rate != nil {
		add(job.NodeHours, rate.NodeHour, h.Nodes())
		add(job.CoreHours, rate.CoreHour, held.On(h.Host, "ncpus"))
		add(job.GPUHours, rate.GPUHour, held.On(h.Host, "ngpus"))
		add(job.MemoryGBHours, rate.MemoryGBHour, held.On(h.Host, "mem")/gigabyte)
	}
	for _, resource := range h.tariff.Consumables {
		if units := held.On(h.Host, resource); units > 0 {
			add(job.Item(resource+"-hours"), h.resourceRate(resource), units)
		}
	}
	return hourly
}

func (h *ratedHost) pricesGPUs() bool {
	return h.hardware != nil && h.hardware.GPUHour > 0 || h.resourceRate("ngpus") > 0
}

// goesByAmounts reports whether the host's price depends on what the log leaves in doubt.
func (h *ratedHost) goesByAmounts(known job.Knowledge) bool {
	if rate := h.hardware; rate != nil {
		nodesAreUnknown := known == job.Unknown && h.Name == "" && h.StandsFor == 0
		if rate.CoreHour > 0 || rate.GPUHour > 0 || rate.MemoryGBHour > 0 || rate.NodeHour > 0 && nodesAreUnknown {
			return true
		}
	}
	// A licence belongs to the job, and not to its nodes.
	return slices.ContainsFunc(h.tariff.Consumables, func(resource string) bool {
		_, isPlaced := h.Placed.Get(resource)
		isOfNode := isPlaced || resource == "ncpus" || resource == "ngpus" || resource == "mem"
		return isOfNode && h.resourceRate(resource) > 0
	})
}
