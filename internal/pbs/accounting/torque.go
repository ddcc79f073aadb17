package accounting

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// nodeGroup is a number of like nodes, or tasks, that a Torque job asks for. The amounts are for each.
type nodeGroup struct {
	count float64
	// name is a host's or a property's, if the group begins with one.
	name               string
	cpus, gpus, memory float64
}

type nodeSpec []nodeGroup

// parseNodes reads 2:ppn=8:gpus=1+n7:ppn=4#shared.
func parseNodes(text string) (spec nodeSpec) {
	text, _, _ = strings.Cut(text, "#")
	for part := range splitOutsideQuotes(text, '+') {
		first, resources := splitChunk(part)
		group := nodeGroup{
			count: 1,
			cpus:  amountOf(cmp.Or(resources.Get("ppn"), "1")),
			gpus:  amountOf(cmp.Or(resources.Get("gpus"), resources.Get("gpu"))),
		}
		if first != "" && numberLength(first) == len(first) && !strings.Contains(first, ".") {
			group.count = amountOf(first)
		} else {
			group.name = first
		}
		spec = append(spec, group)
	}
	return spec
}

// parseTasks reads -L tasks=2:lprocs=4:gpus=1:memory=8gb -L tasks=1.
func parseTasks(text string) (spec nodeSpec) {
	for word := range strings.FieldsSeq(text) {
		_, resources := splitChunk(strings.TrimPrefix(word, "-L"))
		if count, isTasks := resources.Lookup("tasks"); isTasks {
			spec = append(spec, nodeGroup{
				count:  amountOf(count),
				cpus:   amountOf(cmp.Or(resources.Get("lprocs"), "1")), // "all" is not known
				gpus:   amountOf(resources.Get("gpus")),
				memory: amountOf(cmp.Or(resources.Get("memory"), resources.Get("mem"))),
			})
		}
	}
	return spec
}

func (s nodeSpec) sum(each func(nodeGroup) float64) (total float64) {
	for _, group := range s {
		total += float64(group.count * each(group))
	}
	return total
}

func (s nodeSpec) nodes() float64  { return s.sum(func(nodeGroup) float64 { return 1 }) }
func (s nodeSpec) cpus() float64   { return s.sum(func(g nodeGroup) float64 { return g.cpus }) }
func (s nodeSpec) gpus() float64   { return s.sum(func(g nodeGroup) float64 { return g.gpus }) }
func (s nodeSpec) memory() float64 { return s.sum(func(g nodeGroup) float64 { return g.memory }) }

const tasksKey = "Resource_Request_2.0"

// nodeSpec is the job's request for nodes, in whichever way the record has it.
func (d *details) nodeSpec() nodeSpec {
	if spec := d.specWithGPUs(); spec != nil {
		return spec
	}
	if tasks := parseTasks(d.get(tasksKey)); tasks != nil {
		return tasks
	}
	nodes := cmp.Or(d.get(Requested+"nodes"), d.get(Requested+"neednodes"))
	if nodect := d.get(Requested + "nodect"); nodes == "" && strings.Contains(nodect, ":") {
		nodes = nodect
	}
	return parseNodes(nodes)
}

// specWithGPUs is nil, and parses nothing, for most jobs.
func (d *details) specWithGPUs() nodeSpec {
	if tasks := d.get(tasksKey); strings.Contains(tasks, "gpus=") {
		return parseTasks(tasks)
	}
	for _, key := range [...]string{Requested + "nodes", Requested + "neednodes", Requested + "nodect"} {
		if nodes := d.get(key); strings.Contains(nodes, "gpus=") || strings.Contains(nodes, "gpu=") {
			return parseNodes(nodes)
		}
	}
	return nil
}

// torqueGPUs counts the GPUs of a job that does not call them ngpus.
func (d *details) torqueGPUs() float64 {
	if !d.mentionsGPUs() || amountOf(d.get(Requested+"ngpus")) > 0 {
		return 0
	}
	given := 0.0
	for _, host := range parseHosts(d.get("exec_gpus")) {
		given += float64(max(host.CPUs, 0))
	}
	gpus := cmp.Or(given, d.specWithGPUs().gpus())
	if gpus > 0 || d.isPBS() { // where a resource called gpus is the site's own
		return gpus
	}
	named := cmp.Or(amountOf(d.get(Requested+"gpus")), amountOf(d.get(Requested+"gpu")))
	return cmp.Or(named, gresGPUs(d.get(Requested+"gres")))
}

// mentionsGPUs spares most records a search for each spelling.
func (d *details) mentionsGPUs() bool {
	for _, attr := range d.attrs() {
		switch attr.Key {
		case "exec_gpus", Requested + "gpus", Requested + "gpu":
			return true
		case tasksKey, Requested + "nodes", Requested + "neednodes", Requested + "nodect", Requested + "gres":
			if strings.Contains(attr.Value, "gpu") {
				return true
			}
		}
	}
	return false
}

// gresGPUs reads generic resources such as gpus:2, gpu, and matlab%gpu:k80:2.
func gresGPUs(gres string) (total float64) {
	isSeparator := func(c rune) bool { return strings.ContainsRune("%+,;", c) }
	for item := range strings.FieldsFuncSeq(gres, isSeparator) {
		parts := strings.Split(strings.ReplaceAll(item, "=", ":"), ":")
		if parts[0] != "gpus" && parts[0] != "gpu" {
			continue
		}
		count := parts[len(parts)-1]
		if numberLength(count) < len(count) {
			count = "1"
		}
		total += amountOf(count)
	}
	return total
}

// torqueMemory is asked for by the task or by the process.
func (d *details) torqueMemory(cpus float64) float64 {
	return cmp.Or(parseTasks(d.get(tasksKey)).memory(), amountOf(d.get(Requested+"pmem"))*cpus)
}

// placeTorqueGPUs puts GPUs on their hosts, if the record tells which those are.
func (d *details) placeTorqueGPUs(p *placement, slots []hostSlots) {
	if !d.mentionsGPUs() || slices.Contains(p.resources, "ngpus") {
		return
	}
	for _, gpus := range parseHosts(d.get("exec_gpus")) { // n1-gpu/0+n1-gpu/1
		if i, known := p.index[strings.TrimSuffix(gpus.Name, "-gpu")]; known {
			p.place(&p.hosts[i], "ngpus", float64(gpus.CPUs))
		}
	}
	spec := d.specWithGPUs()
	if slices.Contains(p.resources, "ngpus") || spec.gpus() == 0 {
		return
	}
	// The hosts are mostly in the order of the request. If not, their sizes may still tell them apart.
	gpus := spec.fit(slots)
	if gpus == nil {
		slices.SortStableFunc(spec, func(a, b nodeGroup) int { return cmp.Compare(b.cpus, a.cpus) })
		gpus = spec.fit(slots)
	}
	for i, amount := range gpus {
		p.place(p.host(slots[i].Name), "ngpus", amount)
	}
}

// fit puts each node of the request on the host that it names, or else on the first that has room for it.
// It returns each host's GPUs, or nil unless that fills the hosts exactly.
func (s nodeSpec) fit(hosts []hostSlots) []float64 {
	free := make([]float64, len(hosts))
	byName := map[string]int{}
	for i, host := range hosts {
		free[i] = float64(host.CPUs)
		byName[shortName(host.Name)] = i
	}
	gpus := make([]float64, len(hosts))
	put := func(group *nodeGroup, host int) {
		nodes := min(group.count, math.Floor(free[host]/group.cpus))
		group.count -= nodes
		free[host] -= float64(nodes * group.cpus)
		gpus[host] += float64(nodes * group.gpus)
	}

	left := slices.Clone(s)
	for i := range left {
		if left[i].cpus == 0 {
			return nil
		}
		if host, isHost := byName[shortName(left[i].name)]; isHost {
			put(&left[i], host)
		}
	}
	for i := range left {
		for host := 0; host < len(hosts) && left[i].count > 0; host++ {
			put(&left[i], host)
		}
	}
	if left.nodes() > 0 || slices.ContainsFunc(free, func(slots float64) bool { return slots != 0 }) {
		return nil
	}
	return gpus
}

func shortName(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return short
}
