// Package runs follows each job through the log's events, and closes its runs.
// It knows the log alone, and no snapshot, so that a replay closes the same runs.
package runs

import (
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Tracker holds the jobs that have not ended. Its fields are for checkpoints.
type Tracker struct {
	Source job.Source
	Jobs   map[string]*Job
	// Recent has digests of the latest ends and deletions, since their repeats come close together.
	Recent recent.Set[uint64]
}

// Job is a job that waits or runs.
type Job struct {
	User string
	// Run is nil while the job waits.
	Run *OpenRun
}

// NewTracker returns one that knows no job.
func NewTracker(source job.Source) *Tracker {
	return &Tracker{Source: source, Jobs: map[string]*Job{}}
}

// UserOf names the owner of an event's job, if the log has told.
func (t *Tracker) UserOf(e *job.Event) string {
	if e.User != "" {
		return e.User
	}
	if known := t.Jobs[e.JobID]; known != nil {
		return known.User
	}
	if parent, isSubjob := job.ParentOf(e.JobID); isSubjob && t.Jobs[parent] != nil {
		return t.Jobs[parent].User
	}
	return ""
}

// Result is what an event meant.
type Result struct {
	// Closed is the run that the event ended, if any.
	Closed *Closed
	// Repeat marks a second end for a run that is already closed.
	Repeat bool
}

// Apply takes the log's next event.
func (t *Tracker) Apply(e *job.Event) Result {
	if job.IsArrayParent(e.JobID) {
		t.applyToParent(e)
		return Result{}
	}
	switch e.Kind {
	case job.EventQueued:
		return Result{Closed: t.queue(e)}
	case job.EventStarted:
		return Result{Closed: t.start(e)}
	case job.EventRequeued:
		if !e.HasStart {
			return Result{Closed: t.requeueWithoutDetails(e)}
		}
		return t.end(e)
	case job.EventEnded:
		return t.end(e)
	case job.EventDeleteRequested, job.EventDiscarded, job.EventAborted, job.EventMoved:
		return Result{Closed: t.remove(e)}
	case job.EventSuspended, job.EventResumed, job.EventCheckpointed, job.EventRestarted,
		job.EventReleased, job.EventResized, job.EventLastPhase:
		t.note(e)
	}
	return Result{}
}

// applyToParent follows an array's parent, which never runs, for the sake of its user.
func (t *Tracker) applyToParent(e *job.Event) {
	switch e.Kind {
	case job.EventQueued:
		t.track(e)
	case job.EventEnded, job.EventDeleteRequested, job.EventDiscarded, job.EventAborted, job.EventMoved:
		delete(t.Jobs, e.JobID)
	}
}

// track returns an event's job, which it adds if need be.
func (t *Tracker) track(e *job.Event) *Job {
	tracked := t.Jobs[e.JobID]
	if tracked == nil {
		tracked = &Job{}
		t.Jobs[strings.Clone(e.JobID)] = tracked
	}
	if e.User != "" && e.User != tracked.User {
		tracked.User = strings.Clone(e.User)
	}
	return tracked
}

func (t *Tracker) queue(e *job.Event) *Closed {
	tracked := t.track(e)
	isReusedID := tracked.Run != nil && e.Created != 0 && e.Created != tracked.Run.Created
	if !isReusedID {
		return nil
	}
	return t.abandon(tracked)
}

func (t *Tracker) start(e *job.Event) (abandoned *Closed) {
	tracked := t.track(e)
	if tracked.Run.beganAt(e.Start) {
		return nil
	}
	if tracked.Run != nil {
		abandoned = t.abandon(tracked)
	}
	tracked.Run = newOpenRun(e)
	return abandoned
}

// note takes what happens in the middle of a run.
func (t *Tracker) note(e *job.Event) {
	tracked := t.track(e)
	if tracked.Run == nil {
		tracked.Run = &OpenRun{} // it began before the log did
	}
	tracked.Run.note(e)
}

// abandon closes a run whose end the log has passed over.
func (t *Tracker) abandon(tracked *Job) *Closed {
	open := tracked.Run
	if open.Checkpointed {
		return t.closeByStart(tracked, job.Requeued, open.Last)
	}
	closed := t.closeByStart(tracked, job.Lost, open.Last)
	if closed != nil {
		closed.endUnknown = true
	}
	return closed
}

// requeueWithoutDetails is Torque's way.
func (t *Tracker) requeueWithoutDetails(e *job.Event) *Closed {
	tracked := t.Jobs[e.JobID]
	if tracked == nil || tracked.Run == nil {
		return nil
	}
	return t.closeByStart(tracked, job.Requeued, tracked.Run.timeOf(e))
}

// end takes an event that describes a whole run. The first for a run closes it. A later one is never
// billed, but may still move the job on: if the run was started again, or was requeued and now ends.
func (t *Tracker) end(e *job.Event) Result {
	tracked := t.Jobs[e.JobID]
	var open *OpenRun
	if tracked != nil {
		open = tracked.Run
	}
	wasOpen := open.beganAt(e.Start)
	id, isNew := t.identify(e, wasOpen)
	endsWaitingJob := e.Kind == job.EventEnded && tracked != nil && open == nil
	changesJob := isNew || wasOpen || endsWaitingJob
	if !changesJob {
		return Result{Repeat: true}
	}

	if e.Kind == job.EventRequeued {
		t.track(e).Run = nil
	} else {
		delete(t.Jobs, e.JobID)
	}
	if !isNew {
		return Result{}
	}
	closed := &Closed{id: id, outcome: t.outcomeOf(e, open), describedBy: *e, end: e.End, open: open}
	if closed.end == 0 {
		closed.end = e.Time
	}
	return Result{Closed: closed}
}

func (t *Tracker) outcomeOf(e *job.Event, open *OpenRun) job.Outcome {
	switch {
	case e.Kind == job.EventRequeued:
		return job.Requeued
	case open != nil && open.Deleted:
		return job.Deleted
	case !open.hasStart() && t.wasDeleted(e.JobID):
		return job.Deleted
	case e.Succeeded:
		return job.Completed
	}
	return job.Failed
}

// remove takes an event by which a job leaves the server without an end of its own.
func (t *Tracker) remove(e *job.Event) (closed *Closed) {
	tracked := t.Jobs[e.JobID]
	isRequest := e.Kind == job.EventDeleteRequested
	switch {
	case tracked == nil || tracked.Run == nil:
		if isRequest { // it may have started before the log did, and then its end is still to come
			t.rememberDeletion(e.JobID)
		}
	case tracked.Run.Checkpointed:
		closed = t.closeByStart(tracked, job.Deleted, tracked.Run.Last)
	case isRequest:
		tracked.Run.Deleted = true
		tracked.Run.Last = tracked.Run.timeOf(e)
		return nil
	default:
		closed = t.closeByStart(tracked, job.Lost, tracked.Run.timeOf(e))
	}
	delete(t.Jobs, e.JobID)
	return closed
}

// closeByStart closes a run of which its start is the only description.
func (t *Tracker) closeByStart(tracked *Job, outcome job.Outcome, end int64) *Closed {
	open := tracked.Run
	tracked.Run = nil
	if !open.hasStart() {
		return nil
	}
	start := accounting.Reread(open.Record)
	id, isNew := t.identify(&start, true)
	if !isNew {
		return nil
	}
	return &Closed{id: id, outcome: outcome, describedBy: start, end: max(end, open.Start), open: open}
}
