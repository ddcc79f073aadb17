// Package runs follows each job through the log's events, and closes its runs.
// It knows the log alone, and no snapshot, so that a replay closes the same runs.
//
// This file has the events that only move a job on. The others are:
//   - end.go: records that describe a whole run
//   - closure.go: whether a run is new, corrected or repeated
//   - memory.go: what is kept of jobs that have left
//   - expiry.go: jobs of which the log has stopped speaking
//   - restored.go: runs whose records come out of order
package runs

import (
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Tracker holds the jobs that have not ended. Its fields are for checkpoints.
type Tracker struct {
	Source job.Source
	Jobs   map[string]*Job
	Memory
}

// Job is a job that waits or runs, or one that Memory keeps.
type Job struct {
	User string
	// Run is nil while the job waits.
	Run *OpenRun
	// Heard is the stamp of its latest record.
	Heard int64
	// Closures are its earlier runs, oldest first.
	Closures []Closure
	// Booted are the hosts that have refused to start it since it last ran.
	Booted []string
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
	// Closed are the runs that the event ended or corrected.
	Closed []*Closed
	// Outdated marks an event that says nothing of the job as it is now: a repeat, or one of an earlier run.
	Outdated bool
}

// add takes a run, or nil for none.
func (r *Result) add(closed *Closed) {
	if closed != nil {
		r.Closed = append(r.Closed, closed)
	}
}

// Apply takes the log's next event.
func (t *Tracker) Apply(e *job.Event) (result Result) {
	switch {
	case job.IsArrayParent(e.JobID):
		t.applyToParent(e)
		return result
	case describesRun(e):
		return t.end(e)
	case t.isOutdated(e):
		return Result{Outdated: true}
	}
	switch e.Kind {
	case job.EventQueued:
		result.add(t.queue(e))
	case job.EventStarted:
		result.add(t.start(e))
	case job.EventRequeued:
		result.add(t.requeueWithoutDetails(e))
	case job.EventDeleteRequested, job.EventDiscarded, job.EventAborted, job.EventMoved:
		result.add(t.remove(e))
	case job.EventSuspended, job.EventResumed, job.EventCheckpointed, job.EventRestarted,
		job.EventReleased, job.EventResized, job.EventLastPhase:
		t.note(e)
	case job.EventAltered:
		t.alter(e)
	}
	return result
}

// isOutdated recognises a record that was written before what is known of its job. It is a copy,
// or comes from the log of the server that the job was moved from.
func (t *Tracker) isOutdated(e *job.Event) bool {
	known := t.find(e.JobID)
	if known != nil && known.Run.hasStart() && e.Kind != job.EventStarted {
		return e.Time < known.Run.Written
	}
	if e.Kind != job.EventQueued && e.Kind != job.EventStarted {
		return false
	}
	if ending, hasEnded := t.endingOf(e); hasEnded && e.Time < ending.Written {
		return true
	}
	closure := known.closureOf(e)
	return e.Kind == job.EventStarted && closure != nil && e.Time < closure.Written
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

// track returns an event's job, which it makes a live one if need be.
func (t *Tracker) track(e *job.Event) *Job {
	tracked := t.Jobs[e.JobID]
	if tracked == nil {
		tracked = t.Departed[e.JobID]
		delete(t.Departed, e.JobID)
		if tracked == nil {
			tracked = &Job{}
		}
		t.Jobs[strings.Clone(e.JobID)] = tracked
	}
	if e.User != "" && e.User != tracked.User {
		tracked.User = strings.Clone(e.User)
	}
	tracked.Heard = e.Time
	return tracked
}

func (t *Tracker) queue(e *job.Event) *Closed {
	tracked := t.track(e)
	isReusedID := tracked.Run != nil && e.Created != 0 && e.Created != tracked.Run.Created
	if !isReusedID {
		return nil
	}
	return t.abandon(tracked, e.Time)
}

func (t *Tracker) start(e *job.Event) (abandoned *Closed) {
	tracked := t.track(e)
	if tracked.Run.beganAt(e.Start) {
		return nil
	}
	if tracked.Run != nil {
		abandoned = t.abandon(tracked, e.Time)
	}
	tracked.Run = newOpenRun(e)
	return abandoned
}

// note takes what happens in the middle of a run.
func (t *Tracker) note(e *job.Event) {
	if open := t.Departed[e.JobID].lostRun(); open != nil {
		open.note(e) // it was given up too early, and its end will correct that
		return
	}
	tracked := t.track(e)
	if tracked.Run == nil {
		tracked.Run = &OpenRun{} // the log lacks its start
	}
	tracked.Run.note(e)
	if guessed := tracked.guessedRun(); guessed != nil && !tracked.Run.hasStart() {
		guessed.note(e) // only the end will tell whether that run went on, or another began
	}
}

func (t *Tracker) alter(e *job.Event) {
	tracked := t.Jobs[e.JobID]
	if tracked == nil {
		return
	}
	tracked.Heard = e.Time
	if tracked.Run != nil && e.Walltime > 0 {
		tracked.Run.Walltime = e.Walltime
	}
}

// abandon closes a run whose end the log has passed over.
func (t *Tracker) abandon(tracked *Job, now int64) *Closed {
	return t.closeByGuess(tracked, tracked.Run.lastHeard(), now)
}

// requeueWithoutDetails is Torque's way. It logs the attempt, which may fail.
func (t *Tracker) requeueWithoutDetails(e *job.Event) *Closed {
	if t.Jobs[e.JobID] == nil {
		return nil
	}
	tracked := t.track(e)
	if tracked.Run == nil {
		return nil
	}
	return t.closeByGuess(tracked, guess{outcome: job.Requeued, end: tracked.Run.timeOf(e)}, e.Time)
}

// remove takes an event by which a job leaves the server without an end of its own.
func (t *Tracker) remove(e *job.Event) (closed *Closed) {
	tracked := t.track(e)
	open := tracked.Run
	isRequest := e.Kind == job.EventDeleteRequested
	switch {
	case open == nil:
		if isRequest { // the log may lack its start, and then its end is still to come
			t.rememberDeletion(e.JobID)
		}
	case open.Checkpointed:
		open.Deleted = true
		closed = t.closeByGuess(tracked, guess{outcome: job.Deleted, end: open.Last}, e.Time)
	case isRequest:
		open.Deleted = true
		open.Last = open.timeOf(e)
		return nil
	default:
		closed = t.closeByGuess(tracked, guess{outcome: job.Lost, end: open.timeOf(e)}, e.Time)
	}
	t.dismiss(e.JobID, tracked)
	return closed
}
