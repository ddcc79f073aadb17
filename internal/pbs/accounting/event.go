package accounting

import "github.com/qstream-hpc/qstream/internal/job"

// kind gives a record's letter its meaning. The grammar looks at letters too, but only to tell where
// a record ends (whole.go, quotes.go) and which of its times should match its stamp (clock.go).
func (r *Record) kind() job.EventKind {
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
	event := job.Event{
		Kind: r.kind(), JobID: r.ID, Time: written, Bare: len(r.Attrs) == 0,
		Record: e.Text, Details: (*details)(&r.Attrs),
	}
	if r.describesJob() {
		event.User = r.Attrs[0].Value
	}
	switch event.Kind {
	case job.EventQueued:
		event.Created = r.Attrs.Int("ctime")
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
		case "start":
			event.Start = job.WholeNumber(attr.Value)
			event.HasStart = true
			event.Attempt.Start = attr.Value
		case "end":
			event.End = job.WholeNumber(attr.Value)
		case "run_count":
			event.Attempt.Count = attr.Value
		case "Exit_status":
			event.Succeeded = attr.Value == "0"
		}
	}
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
