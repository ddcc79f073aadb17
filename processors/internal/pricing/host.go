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
	tariff  *tariff.Tariff
	queue   string
	classes []string
	// hardware is nil if no rate covers the host.
	hardware *tariff.Rate
}

// rated gives a host its own classes, and those of the run's vnodes on it.
func rated(host *job.Host, queue string, t *tariff.Tariff) ratedHost {
	classes := t.Classes.Of(host.Name)
	for _, vnode := range host.Vnodes {
		classes = append(classes, t.Classes.Of(vnode)...)
	}
	return ratedHost{Host: host, tariff: t, queue: queue, classes: classes, hardware: t.HardwareRate(queue, classes)}
}

func (h *ratedHost) resourceRate(resource string) float64 {
	return h.tariff.ResourceRate(resource, h.queue, h.classes)
}

// hourlyPrice prices what a run holds on the host.
func (h *ratedHost) hourlyPrice(held *job.Allocation) (hourly float64) {
	if rate := h.hardware; rate != nil {
		hourly += float64(rate.NodeHour * h.Nodes())
		hourly += float64(rate.CoreHour * held.On(h.Host, "ncpus"))
		hourly += float64(rate.GPUHour * held.On(h.Host, "ngpus"))
		hourly += float64(rate.MemoryGBHour * held.On(h.Host, "mem") / gigabyte)
	}
	for _, resource := range h.tariff.Consumables {
		hourly += float64(h.resourceRate(resource) * held.On(h.Host, resource))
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
