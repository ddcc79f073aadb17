package job

// Exclusive says what counts for a job that has whole nodes to itself.
type Exclusive string

const (
	// ExclusiveHeld counts all that the nodes have, since no other job can use it.
	ExclusiveHeld Exclusive = "held"
	// ExclusiveRequested counts only what the job asked for.
	ExclusiveRequested Exclusive = "requested"
)

// Allocation is what a job holds at one time.
type Allocation struct {
	// CPUs are those of all hosts together.
	CPUs float64
	// Hosts is never empty: where the log names none, there is one without a name.
	Hosts []Host
	// Shared are the amounts that the log gives only for the whole job, such as licences.
	Shared Amounts
}

// Host is a job's part of one machine.
type Host struct {
	Name string
	// Weight over TotalWeight is the host's part of the shared amounts. It goes by CPUs, if the log
	// gives those. The two are kept apart so that an amount that divides evenly is exact.
	Weight, TotalWeight float64
	// Placed are the amounts that the log puts on this host.
	Placed Amounts
}

// On returns how much of a resource counts against one of the allocation's hosts.
func (a *Allocation) On(host *Host, resource string) float64 {
	if amount, ok := host.Placed.Get(resource); ok {
		return amount
	}
	shared, _ := a.Shared.Get(resource)
	return shared * host.Weight / host.TotalWeight
}
