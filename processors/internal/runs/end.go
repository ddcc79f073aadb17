package runs

import (
	"cmp"

	"github.com/qstream-hpc/qstream/internal/job"
)

// startSlack is how far apart a server may put the start of one run in two of its records.
const startSlack = 60

func describesRun(e *job.Event) bool {
	return e.Kind == job.EventEnded || e.Kind == job.EventRequeued && e.HasStart
}

// endOf is when the run that an event describes ended.
func endOf(e *job.Event) int64 { return cmp.Or(e.End, e.Time) }

// Awaits reports whether an event describes a run that is open here, or was closed here.
func (t *Tracker) Awaits(e *job.Event) bool {
	known := t.find(e.JobID)
	return describesRun(e) && known != nil && (known.Run.beganAt(e.Start) || known.closureOf(e) != nil)
}

// end takes an event that describes a whole run. Even a repeat may move the job on:
// if the run was started again, or was requeued and now ends.
func (t *Tracker) end(e *job.Event) (result Result) {
	known := t.find(e.JobID)
	isLive := t.Jobs[e.JobID] != nil
	if known == nil {
		known = &Job{}
	}
	t.recall(known, e)

	open := known.Run
	switch {
	case known.hasMovedOnFrom(e):
		result.add(t.closeByRecord(known, e, nil))
		result.Outdated = true
		return result
	case open.precedes(e):
		result.add(t.closeByGuess(known, open.lastHeardBefore(e.Start), e.Time))
		open = open.since(e.Start)
	case open != nil && !open.hasStart():
		open = open.since(e.Start)
	}
	closed := t.closeByRecord(known, e, open)
	result.add(closed)

	isRequeue := e.Kind == job.EventRequeued
	changesJob := closed != nil || open.hasStart() || isLive && !isRequeue
	switch {
	case !changesJob:
		result.Outdated = true
	case isRequeue:
		t.requeue(e, known)
	default:
		t.finish(e, known, closed)
	}
	return result
}

// hasMovedOnFrom reports whether an event describes an earlier run than the job's latest.
func (j *Job) hasMovedOnFrom(e *job.Event) bool {
	var latestStart int64
	for i := range j.Closures {
		if closure := &j.Closures[i]; closure.isOfJob(e) {
			latestStart = max(latestStart, closure.Start)
		}
	}
	if j.Run.hasStart() {
		latestStart = j.Run.Start
	}
	if e.Start >= latestStart {
		return false
	}
	closure := j.closureOf(e)
	wasDescribed := closure != nil && closure.By != byGuess
	return wasDescribed || e.Start > 0 && endOf(e) <= latestStart
}

// precedes reports whether the open run is an earlier one than an event describes,
// so that the log lacks both the end of the first and the start of the second.
func (o *OpenRun) precedes(e *job.Event) bool {
	if !o.hasStart() || o.Start <= 0 || e.Start <= o.Start {
		return false
	}
	if o.Restarted { // PBS then logs the restart as the start
		return false
	}
	return e.Start-o.Start > startSlack || e.RunCount > 1
}

// closeByRecord returns nil if the event says nothing new of its run. Open may be nil.
func (t *Tracker) closeByRecord(known *Job, e *job.Event, open *OpenRun) *Closed {
	closed := &Closed{describedBy: *e, by: byEnd, end: endOf(e), written: e.Time, open: open}
	if e.Kind == job.EventRequeued {
		closed.by = byRequeue
	}
	earlier := known.sameRun(closed)
	if earlier != nil && earlier.Open != nil && !open.hasStart() {
		closed.open = earlier.Open
	}
	isDeleted := closed.open != nil && closed.open.Deleted || !open.hasStart() && t.wasDeleted(e.JobID)
	switch {
	case e.Kind == job.EventRequeued:
		closed.outcome = job.Requeued
	case isDeleted:
		closed.outcome = job.Deleted
	case e.Succeeded:
		closed.outcome = job.Completed
	default:
		closed.outcome = job.Failed
	}
	t.CountsRuns = e.Attempt.Count != ""
	t.HasSeenEnd = true
	return t.close(known, closed, earlier, open.beganAt(e.Start))
}

// requeue leaves the job waiting.
func (t *Tracker) requeue(e *job.Event, known *Job) {
	tracked := t.track(e)
	tracked.Run = nil
	tracked.Closures = known.Closures
	tracked.Booted = known.Booted
}

// finish lets go of a job that has had its end. Closed is nil if that was a repeat.
func (t *Tracker) finish(e *job.Event, known *Job, closed *Closed) {
	known.Run = nil
	known.Heard = e.Time
	if closed != nil {
		t.rememberEnding(e)
		closed.Settles = known.settle()
	}
	if len(known.Closures) == 1 && known.Closures[0].By == byEnd && known.Closures[0].Revision == 0 {
		known.Closures = nil // as with nearly all jobs, its ending says all
	}
	t.dismiss(e.JobID, known)
}
