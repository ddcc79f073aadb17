package accounting

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

func (d *details) Hosts() (names []string) {
	for _, host := range parseHosts(d.get("exec_host")) {
		names = append(names, host.Name)
	}
	return names
}

func (d *details) Allocation() job.Allocation {
	slots := parseHosts(d.get("exec_host"))
	p := placement{index: map[string]int{}}
	for _, host := range slots {
		p.host(host.Name).Weight = float64(max(host.CPUs, 0))
	}
	p.placeVnodes(d.get("exec_vnode"), d.get("exec_host"))
	d.placeTorqueGPUs(&p, slots)
	if len(p.hosts) == 0 {
		p.host("").StandsFor = d.requestedNodes()
	}
	p.weighHosts()

	cpus := d.cpus(slots)
	isPlaced := func(amount job.Amount) bool { return slices.Contains(p.resources, amount.Name) }
	held := job.Allocation{CPUs: cpus, Hosts: p.hosts, Shared: slices.DeleteFunc(d.totals(cpus), isPlaced)}
	if crayCPUs := d.crayCPUs(); crayCPUs > cpus { // the host list names only the launch node
		held.Raise(job.Amount{Name: "ncpus", Value: crayCPUs})
		if len(held.Hosts) == 1 {
			held.Hosts[0].StandsFor = d.crayNodes()
		}
	}
	switch {
	case held.CPUs == 0 && !d.asksForNoCPU():
		held.Knowledge = job.Unknown
	case d.asksForWholeNodes():
		held.Knowledge = job.AtLeast
	}
	return held
}

// cpus counts those of all hosts.
func (d *details) cpus(slots []hostSlots) (total float64) {
	if _, rest, found := strings.Cut(d.get("exec_vnode"), ":ncpus="); found {
		for part := range strings.SplitSeq(rest, ":ncpus=") {
			afterNumber := strings.TrimLeft(part, "0123456789")
			total += amountOf(strings.TrimSuffix(part, afterNumber))
		}
		return total
	}
	if len(slots) == 0 {
		return d.requestedCPUs()
	}
	for _, host := range slots {
		total += float64(max(host.CPUs, 0))
	}
	// Torque can give one slot to a job that asked with ncpus, and a default ncpus=1 to one that asked with nodes.
	return max(total, amountOf(d.get(Requested+"ncpus")))
}

// totals are the amounts of the whole job.
func (d *details) totals(cpus float64) job.Amounts {
	totals := append(make(job.Amounts, 0, 12), job.Amount{Name: "ncpus", Value: cpus})
	for name, text := range d.requests() {
		if amount := amountOf(text); amount > 0 && name != "ncpus" {
			totals = append(totals, job.Amount{Name: name, Value: amount})
		}
	}
	if _, ok := totals.Get("mem"); !ok {
		totals.Add("mem", d.torqueMemory(cpus))
	}
	if gpus := d.torqueGPUs(); gpus > 0 {
		totals.Add("ngpus", gpus)
	}
	return totals
}

// placement gathers what a record puts on each host.
type placement struct {
	hosts []job.Host
	// index finds a host by its name.
	index map[string]int
	// resources are the names of those that some host has.
	resources []string
}

// host adds the host if it is new. The result is valid until the next call.
func (p *placement) host(name string) *job.Host {
	i, known := p.index[name]
	if !known {
		i = len(p.hosts)
		p.index[name] = i
		p.hosts = append(p.hosts, job.Host{Name: name})
	}
	return &p.hosts[i]
}

func (p *placement) place(host *job.Host, resource string, amount float64) {
	host.Placed.Add(resource, amount)
	if !slices.Contains(p.resources, resource) {
		p.resources = append(p.resources, resource)
	}
}

// placeVnodes pairs the parentheses of exec_vnode with the items of exec_host, since a vnode's
// name need not tell its host. Where they do not pair up, the name is all there is to go by.
func (p *placement) placeVnodes(execVnode, execHost string) {
	chunks := strings.Split(execVnode, ")+(")
	items := strings.Split(execHost, "+")
	for i, chunk := range chunks {
		var paired string
		if len(items) == len(chunks) {
			paired, _, _ = strings.Cut(items[i], "/")
		}
		for _, vnode := range parseVnodes(chunk) {
			name, _, _ := strings.Cut(vnode.Node, "[")
			host := p.host(cmp.Or(paired, name))
			if name != paired {
				host.Vnodes = append(host.Vnodes, name)
			}
			for _, resource := range vnode.Resources {
				p.place(host, resource.Key, amountOf(resource.Value))
			}
		}
	}
}

// weighHosts gives each host its part of the whole: by its CPUs, or an equal one if no host has any.
func (p *placement) weighHosts() {
	cpus := 0.0
	for _, host := range p.hosts {
		cpus += host.Weight
	}
	for i := range p.hosts {
		host := &p.hosts[i]
		host.TotalWeight = cpus
		if cpus == 0 {
			host.Weight = 1
			host.TotalWeight = float64(len(p.hosts))
		}
	}
}
