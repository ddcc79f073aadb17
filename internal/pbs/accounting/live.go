package accounting

import (
	"iter"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

func (d *details) Live() job.Live {
	resources := AmountsOf(d.attrs())
	return job.Live{
		User:        d.get("user"),
		Group:       d.get("group"),
		Project:     d.get("project"),
		AccountName: d.get("account"),
		Queue:       d.get("queue"),
		Created:     d.attrs().Int("ctime"),
		Select:      d.get(Requested + "select"),
		Resources:   resources,
		WholeNodes:  d.assignedBeyond(resources),
	}
}

func (d *details) Admission() job.Admission {
	awaits, precedes := ParseDepend(d.get("depend"))
	return job.Admission{
		Eligible: d.get("etime") != "0",
		Subjobs:  ArraySize(d.get("array_indices")),
		Awaits:   awaits,
		Precedes: precedes,
	}
}

func (d *details) Released() string { return d.get("resources_released") }

func (d *details) Alteration() job.Alteration {
	change := job.Alteration{Resources: d.appendRequested(nil)}
	for _, attr := range d.attrs() {
		switch attr.Key {
		case "Hold_Types":
			change.Holds = job.HoldsPlaced
			if attr.Value == "n" {
				change.Holds = job.HoldsLifted
			}
		case "Priority":
			priority, _ := strconv.Atoi(attr.Value) // one that is unset is 0
			change.Priority = &priority
		case "project":
			change.Project = new(attr.Value)
		case "Account_Name":
			change.Account = new(attr.Value)
		case Requested + "select":
			change.Select = new(attr.Value)
		}
	}
	for name := range d.requests() {
		change.Altered = append(change.Altered, name)
	}
	return change
}

// requests yields the name and value of each requested resource.
func (d *details) requests() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, attr := range d.attrs() {
			name, ok := strings.CutPrefix(attr.Key, Requested)
			if ok && !yield(name, attr.Value) {
				return
			}
		}
	}
}

// AmountsOf gives the numbers and sizes that a live job requests, and so holds while it runs. Records
// and the server's listing both come through here, so that a snapshot agrees with the log.
func AmountsOf(attrs job.Attrs) job.Amounts {
	d := (*details)(&attrs)
	found := d.appendRequested(make(job.Amounts, 0, 16))
	requested, hasCPUs := found.Get("ncpus")
	cpus := d.crayCPUs()
	if !hasCPUs || !d.isPBS() { // Torque's CPUs may show only in exec_host or nodes
		cpus = max(cpus, d.cpus(parseHosts(d.get("exec_host"))))
	}
	if cpus > max(requested, 0) {
		found.Add("ncpus", cpus-requested)
	}
	if gpus := d.torqueGPUs(); gpus > 0 {
		found.Add("ngpus", gpus)
	}
	return append(job.Amounts(nil), found...) // a live job keeps it, so it should have no room to spare
}

// appendRequested appends the numbers and sizes of Resource_List.
func (d *details) appendRequested(amounts job.Amounts) job.Amounts {
	for name, text := range d.requests() {
		if value, unit, ok := Quantity(text); ok && unit != Seconds {
			amounts = append(amounts, job.Amount{Name: name, Value: value})
		}
	}
	return amounts
}
