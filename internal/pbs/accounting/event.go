package accounting

import "github.com/qstream-hpc/qstream/internal/job"

// The exit statuses of a start that a node, or a hook on it, has refused.
const (
	exitRetry     = "-3"
	exitHookRerun = "-16"
)

// Kind gives a record's letter its meaning. The grammar looks at letters too, but only to tell where
// a record ends (whole.go, quotes.go) and which of its times should match its stamp (clock.go).
func (r *Record) Kind() job.EventKind {
	switch r.Type {
	case 'Q':
		return job.EventQueued
	case 'a':
		return job.EventAltered
	case 'S':
		return job.EventStarted
	case 'z':
		return job.EventSuspended
	case 'r':
		return job.EventResumed
	case 'u':
		return job.EventReleased
	case 'c', 's':
		return job.EventResized
	case 'e':
		return job.EventLastPhase
	case 'C':
		if r.Text == "Checkpointed" { // Torque's job goes on, unless it is "Checkpointed and held"
			return job.EventOther
		}
		return job.EventCheckpointed
	case 'T':
		return job.EventRestarted
	case 'R':
		return job.EventRequeued
	case 'D':
		if r.Text != "" { // a qdel has attributes, and the server's own reason is prose
			return job.EventDiscarded
		}
		return job.EventDeleteRequested
	case 'A':
		return job.EventAborted
	case 'M':
		return job.EventMoved
	case 'E':
		return job.EventEnded
	}
	return job.EventOther
}

// IsJob tells the records of jobs from those of reservations and licences.
func (r *Record) IsJob() bool { return r.ID != "" && isDigit(r.ID[0]) }

// Event says what a record means, given the time at which it was written.
func (e *Entry) Event(written int64) job.Event {
	r := &e.Record
	r.complete()
	event := job.Event{
		Kind: r.Kind(), JobID: r.ID, Time: written, Bare: len(r.Attrs) == 0,
		Record: e.Text, Details: (*details)(&r.Attrs),
	}
	if r.describesJob() {
		event.User = r.Attrs[0].Value
	}
	switch event.Kind {
	case job.EventQueued:
		event.Created = r.Attrs.Int("ctime")
	case job.EventAltered:
		event.Walltime = walltimeOf(r.Attrs.Get(Requested + "walltime"))
	case job.EventStarted, job.EventRequeued, job.EventEnded:
		readAttempt(&event, r.Attrs)
	}
	return event
}

func readAttempt(event *job.Event, attrs job.Attrs) {
	for _, attr := range attrs {
		switch attr.Key {
		case "ctime":
			event.Created = job.WholeNumber(attr.Value)
			event.Attempt.Created = attr.Value
		case "qtime", "etime":
			event.Eligible = max(event.Eligible, job.WholeNumber(attr.Value))
		case Requested + "walltime":
			event.Walltime = walltimeOf(attr.Value)
		case "exec_vnode":
			event.FromPBS = true
		case "start":
			event.Start = job.WholeNumber(attr.Value)
			event.HasStart = true
			event.Attempt.Start = attr.Value
		case "end":
			event.End = job.WholeNumber(attr.Value)
		case "run_count":
			event.RunCount = job.WholeNumber(attr.Value)
			event.Attempt.Count = attr.Value
		case "Exit_status":
			event.Succeeded = attr.Value == "0"
			event.Refused = attr.Value == exitRetry || attr.Value == exitHookRerun
		}
	}
	event.Eligible = max(event.Eligible, event.Created)
}

// walltimeOf is 0 for what is no limit that a job could reach.
func walltimeOf(text string) int64 {
	const longest = 100 * 365 * 24 * 60 * 60
	if seconds := amountOf(text); seconds < longest {
		return int64(seconds)
	}
	return 0
}

// Reread returns the event of a text that was kept from Event.Record, without its Time.
func Reread(text string) job.Event {
	record, _ := Parse(text) // it parsed when it was kept
	entry := Entry{Line: Line{Text: text}, Record: record}
	return entry.Event(0)
}

// EndOf returns the event of an end record that has these attributes.
func EndOf(jobID string, attrs job.Attrs) job.Event {
	entry := Entry{Record: Record{Type: 'E', ID: jobID, Attrs: attrs}}
	return entry.Event(0)
}

// details are a record's attributes, read as job.Details. Its methods are in live.go for usage, and
// in allocation.go, description.go and cloud.go for a run. They draw on assigned.go, request.go and torque.go.
type details job.Attrs

func (d *details) attrs() job.Attrs { return job.Attrs(*d) }

func (d *details) get(key string) string { return d.attrs().Get(key) }
