package job

// Details are the parts of an event that cost more to read than all the rest. Most callers need
// one of them or none, so each is read when it is asked for. They are valid until the next record.
type Details interface {
	// Live is the job's owner, queue and request. It has no ID and no State.
	Live() Live
	// Admission is how an EventQueued lets the job in.
	Admission() Admission
	// Alteration is what an EventAltered changes.
	Alteration() Alteration
	// Released is Live.Released, for an EventSuspended.
	Released() string
	// Allocation is what the job was given, host by host. Of whole nodes, it has only what the job asked for.
	Allocation() Allocation
	// Assigned are the totals that an EventStarted or EventResized says the job holds, whole nodes included.
	Assigned() Amounts
	// Hosts are the names of the hosts that the job runs on, each once.
	Hosts() []string
	// Description is all else that a run's bill and document need.
	Description() Description
}

// Admission is the terms on which a job enters a queue.
type Admission struct {
	// Eligible is false for a job that is held, deferred, dependent or in a routing queue.
	Eligible bool
	// Subjobs is the size of an array.
	Subjobs int
	// Awaits lists the jobs that this one waits for, and Precedes those that are to wait for this one.
	Awaits, Precedes []Dependency
}

// HoldChange is what an alteration does to a job's holds.
type HoldChange int

// The changes to a job's holds.
const (
	HoldsUnchanged HoldChange = iota
	HoldsPlaced
	HoldsLifted
)

// Alteration is a change to a live job. What is nil stays as it was.
type Alteration struct {
	Holds    HoldChange
	Priority *int
	Project  *string
	Account  *string
	Select   *string
	// Altered names each resource that was set or unset, and Resources has the new amounts among them.
	Altered   []string
	Resources Amounts
}
