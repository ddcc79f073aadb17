package accounting

import (
	"slices"
	"strconv"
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
	p.placeGPUs(d.get("exec_gpus"))
	p.weighHosts()

	cpus := d.cpus(slots)
	isPlaced := func(amount job.Amount) bool { return slices.Contains(p.resources, amount.Name) }
	return job.Allocation{CPUs: cpus, Hosts: p.hosts, Shared: slices.DeleteFunc(d.totals(cpus), isPlaced)}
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
	if _, ok := totals.Get("mem"); !ok { // Torque asks for each process
		totals.Add("mem", amountOf(d.get(Requested+"pmem"))*cpus)
	}
	if _, ok := totals.Get("ngpus"); !ok { // Torque: nodes=2:ppn=8:gpus=1
		for _, chunk := range ParseSelect(d.get(Requested + "nodes")) {
			gpus, _ := strconv.Atoi(chunk.Resources.Get("gpus")) // none is 0
			totals.Add("ngpus", float64(max(chunk.Count, 0))*float64(max(gpus, 0)))
		}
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
			name := paired
			if name == "" {
				name, _, _ = strings.Cut(vnode.Node, "[")
			}
			host := p.host(name)
			for _, resource := range vnode.Resources {
				p.place(host, resource.Key, amountOf(resource.Value))
			}
		}
	}
}

// placeGPUs reads Torque's n1-gpu/0+n1-gpu/1.
func (p *placement) placeGPUs(execGPUs string) {
	for _, gpus := range parseHosts(execGPUs) {
		name := strings.TrimSuffix(gpus.Name, "-gpu")
		if i, known := p.index[name]; known {
			p.place(&p.hosts[i], "ngpus", float64(gpus.CPUs))
		}
	}
}

// weighHosts gives each host its part of the whole: by its CPUs, or an equal one if no host has any.
func (p *placement) weighHosts() {
	if len(p.hosts) == 0 {
		p.host("")
	}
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
