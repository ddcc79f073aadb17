package accounting

import (
	"cmp"
	"math"
	"strings"
)

// What a job asked for stands in for what it held, where the host list is missing or does not tell.

// isPBS tells the records of OpenPBS and PBS Pro from Torque's.
func (d *details) isPBS() bool { return d.get("exec_vnode") != "" || d.get(Requested+"select") != "" }

// requestedCPUs is 0 if the record does not tell.
func (d *details) requestedCPUs() float64 {
	ncpus := amountOf(d.get(Requested + "ncpus"))
	if d.isPBS() && d.get(Requested+"ncpus") != "" {
		return ncpus // the server has added up the chunks
	}
	inChunks := 0.0
	for _, chunk := range ParseSelect(d.get(Requested + "select")) {
		inChunks += float64(max(chunk.Count, 0)) * amountOf(cmp.Or(chunk.Resources.Get("ncpus"), "1"))
	}
	inNodes := d.nodeSpec().cpus() + amountOf(d.get(Requested+"procs"))
	requested := max(ncpus, inChunks, inNodes, amountOf(d.get("total_execution_slots")))
	return cmp.Or(requested, amountOf(d.get(Used+"ncpus")))
}

// asksForNoCPU tells a job that truly had none from a record that does not say.
func (d *details) asksForNoCPU() bool {
	return d.get(Requested+"ncpus") == "0" || strings.Contains(d.get("exec_vnode"), ":ncpus=0") ||
		strings.HasSuffix(d.get("exec_host"), "*0")
}

// requestedNodes is 0 if the record does not tell.
func (d *details) requestedNodes() float64 {
	nodes := cmp.Or(amountOf(d.get("unique_node_count")), amountOf(d.get(Requested+"nodect")))
	return cmp.Or(nodes, parseNodes(d.get(Requested+"nodes")).nodes())
}

// crayCPUs are those of a job's processing elements, or 0 for a job that is not a Cray's.
func (d *details) crayCPUs() float64 {
	width := amountOf(d.get(Requested + "mppwidth"))
	if width == 0 {
		return 0
	}
	return width * max(amountOf(d.get(Requested+"mppdepth")), 1)
}

// crayNodes is 0 unless the job says how many processing elements go on a node.
func (d *details) crayNodes() float64 {
	perNode := amountOf(d.get(Requested + "mppnppn"))
	if perNode < 1 {
		return 0
	}
	return math.Ceil(amountOf(d.get(Requested+"mppwidth")) / perNode)
}
