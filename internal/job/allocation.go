package job

import (
	"cmp"
	"fmt"
	"slices"
)

// Exclusive says what counts for a job that has whole nodes to itself.
type Exclusive string

const (
	// ExclusiveHeld counts all that the nodes have, since no other job can use it.
	ExclusiveHeld Exclusive = "held"
	// ExclusiveRequested counts only what the job asked for.
	ExclusiveRequested Exclusive = "requested"
)

// Knowledge is how well the log tells what a job held.
type Knowledge int

const (
	// Known amounts are what the job held.
	Known Knowledge = iota
	// AtLeast marks the request of a job that had whole nodes, which may have been larger.
	AtLeast
	// Unknown says that the log has neither the job's CPUs nor a request for any.
	Unknown
)

// Allocation is what a job holds at one time.
type Allocation struct {
	// CPUs are those of all hosts together.
	CPUs float64
	// Hosts is never empty: where the log names none, there is one without a name.
	Hosts []Host
	// Shared are the amounts that the log gives only for the whole job, such as licences.
	Shared    Amounts
	Knowledge Knowledge
}

// Host is a job's part of one machine.
type Host struct {
	Name string
	// Vnodes are those of the job's vnodes here that are not named after the host.
	Vnodes []string
	// StandsFor is a number of nodes that the log does not name, as behind a Cray's launch node. It is 0 for most.
	StandsFor float64
	// Weight over TotalWeight is the host's part of the shared amounts. It goes by CPUs, if the log
	// gives those. The two are kept apart so that an amount that divides evenly is exact.
	Weight, TotalWeight float64
	// Placed are the amounts that the log puts on this host.
	Placed Amounts
}

// Nodes is the number of machines that the host counts as.
func (h *Host) Nodes() float64 { return max(h.StandsFor, 1) }

// On returns how much of a resource counts against one of the allocation's hosts.
func (a *Allocation) On(host *Host, resource string) float64 {
	if amount, ok := host.Placed.Get(resource); ok {
		return amount
	}
	shared, _ := a.Shared.Get(resource)
	return shared * host.Weight / host.TotalWeight
}

// Total is how much of a resource the job holds on all hosts together.
func (a *Allocation) Total(resource string) float64 {
	total, _ := a.Shared.Get(resource)
	for i := range a.Hosts {
		placed, _ := a.Hosts[i].Placed.Get(resource)
		total += placed
	}
	return total
}

// Raise makes a resource's total at least an amount that is known only for the whole job.
// It goes to the hosts that have some of the resource, or is shared if none has.
func (a *Allocation) Raise(total Amount) {
	lacking := total.Value - a.Total(total.Name)
	if lacking <= 0 {
		return
	}
	if total.Name == "ncpus" {
		a.CPUs = total.Value
	}
	var parts []*float64
	for _, host := range a.Hosts {
		for i := range host.Placed {
			if host.Placed[i].Name == total.Name {
				parts = append(parts, &host.Placed[i].Value)
			}
		}
	}
	if len(parts) == 0 {
		a.Shared.Add(total.Name, lacking)
		return
	}
	levelUp(parts, total.Value)
}

// levelUp raises the smallest parts until all add up to a total.
// A job's nodes are mostly alike, however unevenly it asked of them.
func levelUp(parts []*float64, total float64) {
	slices.SortFunc(parts, func(a, b *float64) int { return cmp.Compare(*b, *a) })
	for len(parts) > 1 && *parts[0] > total/float64(len(parts)) {
		total -= *parts[0]
		parts = parts[1:]
	}
	for _, part := range parts {
		*part = total / float64(len(parts))
	}
}

// check says which amount cannot be true, if any.
func (a *Allocation) check() error {
	for _, resource := range [...]string{"ncpus", "ngpus", "mem"} {
		if total := (Amount{Name: resource, Value: a.Total(resource)}); !total.IsPossible() {
			return tooLarge(total)
		}
	}
	return nil
}

func tooLarge(amount Amount) error {
	return fmt.Errorf("the job's amount of %s is too large to be true", amount.Name)
}
