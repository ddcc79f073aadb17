package document

import (
	"errors"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// checkTimes says why a run has no duration.
func (r *Run) checkTimes() error {
	switch {
	case r.Start <= 0:
		return errors.New("the log gives no start time")
	case r.End < r.Start:
		return errors.New("the end is before the start")
	case !isTime(r.End):
		return errors.New("the end is not a possible time")
	}
	return nil
}

// phases gives a run that released no nodes its single phase.
func (r *Run) phases() []Phase {
	if len(r.Phases) > 0 {
		return r.Phases
	}
	return []Phase{{Span{r.Start, r.End}, r.Attrs}}
}

func (r *Run) suspendedIn(span Span) (seconds int64) {
	for _, suspension := range r.Suspensions {
		seconds += max(min(suspension.To, span.To)-max(suspension.From, span.From), 0)
	}
	return seconds
}

// quantity is 0 for what is not an amount.
func quantity(text string) float64 {
	if value, _, ok := accounting.Quantity(text); ok {
		return max(value, 0)
	}
	return 0
}

// cores counts the CPUs that a phase held.
func cores(attrs accounting.Attrs) (total float64) {
	// Every run comes this way, so exec_vnode is scanned and not parsed.
	_, rest, found := strings.Cut(attrs.Get("exec_vnode"), ":ncpus=")
	if found {
		for part := range strings.SplitSeq(rest, ":ncpus=") {
			total += quantity(part[:len(part)-len(strings.TrimLeft(part, "0123456789"))])
		}
		return total
	}
	for _, host := range accounting.ParseHosts(attrs.Get("exec_host")) {
		total += float64(max(host.CPUs, 0))
	}
	// Torque can give one slot to a job that asked with ncpus, and a default ncpus=1 to one that asked with nodes.
	return max(total, quantity(attrs.Get(accounting.Requested+"ncpus")))
}

// holding is what a phase held, host by host.
type holding struct {
	attrs accounting.Attrs
	hosts []accounting.Host
	// placed has, for each resource that the log places on hosts, the amount on each.
	placed map[string]map[string]float64
	totals map[string]float64
	slots  float64
	named  map[string]bool
}

func newHolding(attrs accounting.Attrs) *holding {
	h := &holding{attrs: attrs, hosts: accounting.ParseHosts(attrs.Get("exec_host")), placed: map[string]map[string]float64{}}
	h.totals, h.named = map[string]float64{}, map[string]bool{}
	for _, host := range h.hosts {
		h.named[host.Name] = true
	}
	h.placeVnodes()
	for _, gpus := range accounting.ParseHosts(attrs.Get("exec_gpus")) { // Torque: n1-gpu/0+n1-gpu/1
		if host := strings.TrimSuffix(gpus.Name, "-gpu"); h.named[host] {
			h.place("ngpus", host, float64(gpus.CPUs))
		}
	}
	if len(h.hosts) == 0 {
		h.hosts = []accounting.Host{{}} // only a rate without a class can apply
	}
	for _, host := range h.hosts {
		h.slots += float64(max(host.CPUs, 0))
	}
	return h
}

// placeVnodes pairs the parentheses of exec_vnode with the items of exec_host, since a vnode's name need not tell its host.
func (h *holding) placeVnodes() {
	chunks := strings.Split(h.attrs.Get("exec_vnode"), ")+(")
	items := strings.Split(h.attrs.Get("exec_host"), "+")
	for i, chunk := range chunks {
		for _, vnode := range accounting.ParseVnodes(chunk) {
			host, _, _ := strings.Cut(vnode.Node, "[")
			if len(items) == len(chunks) && items[i] != "" && items[i][0] != '/' {
				host, _, _ = strings.Cut(items[i], "/")
			} else if !h.named[host] {
				h.hosts, h.named[host] = append(h.hosts, accounting.Host{Name: host}), true
			}
			for _, resource := range vnode.Resources {
				h.place(resource.Key, host, quantity(resource.Value))
			}
		}
	}
}

func (h *holding) place(resource, host string, amount float64) {
	if h.placed[resource] == nil {
		h.placed[resource] = map[string]float64{}
	}
	h.placed[resource][host] += amount
}

// on returns a host's amount of a resource. What belongs to the whole job, like a licence, is shared out by CPUs.
func (h *holding) on(host accounting.Host, resource string) float64 {
	if amounts, ok := h.placed[resource]; ok {
		return amounts[host.Name]
	}
	total, known := h.totals[resource]
	if !known {
		total = h.total(resource)
		h.totals[resource] = total
	}
	if h.slots == 0 {
		return total / float64(len(h.hosts))
	}
	return total * float64(max(host.CPUs, 0)) / h.slots
}

func (h *holding) total(resource string) float64 {
	requested := func(name string) string { return h.attrs.Get(accounting.Requested + name) }
	total := quantity(requested(resource))
	switch {
	case resource == "ncpus":
		return cores(h.attrs)
	case total > 0:
		return total
	case resource == "mem": // Torque asks for each process
		return quantity(requested("pmem")) * cores(h.attrs)
	case resource == "ngpus": // Torque: nodes=2:ppn=8:gpus=1
		for _, chunk := range accounting.ParseSelect(requested("nodes")) {
			gpus, _ := strconv.Atoi(chunk.Resources.Get("gpus"))
			total += float64(max(chunk.Count, 0)) * float64(max(gpus, 0))
		}
	}
	return total
}
