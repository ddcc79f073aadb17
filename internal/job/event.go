package job

// EventKind is what has happened to a job.
type EventKind int

// The kinds of event.
const (
	// EventOther has no bearing on a job's state or its bill.
	EventOther EventKind = iota
	// EventQueued comes when a job is submitted, and again each time that it is routed.
	EventQueued
	EventAltered
	EventStarted
	EventSuspended
	EventResumed
	// EventReleased ends a phase, because the job has given nodes back. It describes that phase.
	EventReleased
	// EventResized describes what the job holds from now on, after a release or pruning.
	EventResized
	// EventLastPhase describes what a job that released nodes held at its end.
	EventLastPhase
	// EventCheckpointed stops a run, and holds the job until EventRestarted.
	EventCheckpointed
	EventRestarted
	// EventRequeued ends a run, after which the job waits again.
	EventRequeued
	// EventDeleteRequested is a qdel. A job that has started goes on until its EventEnded.
	EventDeleteRequested
	// EventDiscarded is the server giving up a job, as when its node is lost. No EventEnded follows.
	EventDiscarded
	EventAborted
	// EventMoved hands the job to another server.
	EventMoved
	EventEnded
)

// Event is what one record says has happened to a job.
// Its strings are parts of the record's text, which the next record may overwrite. Whoever keeps one clones it.
type Event struct {
	Kind  EventKind
	JobID string
	// Time is when the record was written.
	Time int64
	// User is empty unless the record describes the job.
	User string

	// Created, Start and End are 0 where the record does not give them.
	Created, Start, End int64
	// RunCount is 1 for a job's first run, or 0 where the record does not give it.
	RunCount int64
	// Eligible is when the job could first have started from its present queue, or 0.
	Eligible int64
	// Walltime is the job's limit in seconds, or 0.
	Walltime int64
	// HasStart tells a start of 0 from none.
	HasStart bool
	// Succeeded says that the exit status is 0.
	Succeeded bool
	// Refused says that the node did not start the job, and asks for it to be tried again.
	Refused bool
	// FromPBS marks the start or end of a run on OpenPBS or PBS Pro, as against Torque.
	FromPBS bool
	// Attempt is set when a run starts or ends.
	Attempt Attempt
	// Bare marks a record that says nothing but its kind.
	Bare bool

	// Record is the text that the event was read from. It takes half the memory of its details.
	Record  string
	Details Details
}
