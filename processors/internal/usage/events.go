package usage

import (
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Apply takes the log's next event, whose record begins at a position.
func (b *Board) Apply(e *job.Event, at job.Position) {
	known := b.jobs[e.JobID]
	b.noteRoom(e, known)
	switch e.Kind {
	case job.EventQueued:
		b.enqueue(e, known, at)
	case job.EventStarted:
		b.start(e, known, at)
	case job.EventRequeued:
		b.requeue(e, known, job.Queued, at)
	case job.EventCheckpointed:
		b.requeue(e, known, job.Held, at)
	case job.EventDeleteRequested, job.EventDiscarded:
		b.delete(e, known, at)
	case job.EventEnded, job.EventAborted:
		b.depart(e.JobID, at)
		b.releaseAfterEnd(e.JobID, at)
	case job.EventMoved: // it has not ended, so its dependents wait on
		b.depart(e.JobID, at)
	case job.EventAltered:
		b.alter(e, known, at)
	default:
		b.update(e, known, at)
	}
}

// depart removes a job, and remembers that it had a record here.
func (b *Board) depart(id string, at job.Position) {
	b.take(id)
	b.departures.add(id, at, len(b.jobs))
}

// describe makes a job of an event. No event gives a job's priority or place, so those are taken from what is known.
func describe(e *job.Event, known *entry, state job.State) job.Live {
	live := e.Details.Live()
	live.ID = strings.Clone(e.JobID)
	live.State = state
	if known != nil && known.Created == live.Created {
		live.Priority = known.Priority
		live.InPlaceOf = known.InPlaceOf
	}
	return live
}

func (b *Board) enqueue(e *job.Event, known *entry, at job.Position) {
	admission := e.Details.Admission()
	live := describe(e, known, job.Queued)
	live.Subjobs = admission.Subjobs
	if !admission.Eligible {
		live.State = job.Held
		live.Awaits = admission.Awaits
	}
	b.put(live, at)
	b.register(live.ID, admission.Precedes, at)
	for _, dependency := range live.Awaits {
		if other := b.jobs[dependency.Job]; other != nil && !other.IsPending() {
			b.releaseAfterStart(other.ID, at)
		}
	}
}

func (b *Board) start(e *job.Event, known *entry, at job.Position) {
	// The start of an array's parent says only that its first subjob starts.
	if !job.IsArrayParent(e.JobID) {
		live := describe(e, known, job.Running)
		if live.User != "" && (known == nil || known.IsPending()) {
			b.judgeStart(&live, e.Start)
		}
		if known == nil {
			b.addSubjobs(e.JobID, -1, at)
		}
		b.put(live, at)
	}
	b.releaseAfterStart(e.JobID, at)
}

func (b *Board) requeue(e *job.Event, known *entry, state job.State, at job.Position) {
	live := describe(e, known, state)
	if live.User == "" && known != nil {
		live = known.Live
		live.State = state
		live.Released = ""
	}
	parent, isSubjob := job.ParentOf(live.ID)
	switch {
	case live.User == "":
		b.depart(e.JobID, at)
	case !isSubjob || e.Bare: // Torque's subjobs wait as jobs of their own
		b.put(live, at)
	case b.jobs[parent] == nil:
		b.depart(e.JobID, at)
		live.ID = parent
		live.Subjobs = 1
		b.put(live, at)
	default:
		b.depart(e.JobID, at)
		b.addSubjobs(e.JobID, +1, at)
	}
}

func (b *Board) delete(e *job.Event, known *entry, at job.Position) {
	switch {
	case known == nil:
		b.addSubjobs(e.JobID, -1, at)
	case e.Kind == job.EventDeleteRequested && !known.IsPending():
		known.touched = at // it holds its nodes until its end
		return
	}
	b.depart(e.JobID, at)
	b.releaseAfterEnd(e.JobID, at)
}

// addSubjobs changes the number that wait in the array of a subjob, if id is one.
func (b *Board) addSubjobs(id string, n int, at job.Position) {
	parent, _ := job.ParentOf(id)
	if array := b.jobs[parent]; array != nil {
		live := array.Live
		live.Subjobs = max(live.Subjobs+n, 0)
		b.put(live, at)
	}
}

// update takes what happens in the middle of a run.
func (b *Board) update(e *job.Event, known *entry, at job.Position) {
	if known == nil {
		b.depart(e.JobID, at) // an earlier snapshot must not bring it in as it was
		return
	}
	live := known.Live
	switch e.Kind {
	case job.EventSuspended:
		live.State = job.Suspended
		live.Released = strings.Clone(e.Details.Released())
	case job.EventResumed, job.EventRestarted:
		live.State = job.Running
		live.Released = ""
	case job.EventResized:
		resized := e.Details.Live()
		live.Resources = resized.Resources
		live.WholeNodes = resized.WholeNodes
	default:
		return
	}
	b.put(live, at)
}

func (b *Board) alter(e *job.Event, known *entry, at job.Position) {
	if known == nil {
		return
	}
	live := altered(known.Live, e.Details.Alteration())
	if live.State != known.State || live.Priority != known.Priority {
		b.put(live, at)
		return
	}
	// The sink alters jobs all the time. That must not keep a snapshot from showing their holds.
	b.put(live, known.touched)
	b.jobs[live.ID].altered = at
}

func altered(live job.Live, change job.Alteration) job.Live {
	if change.Holds != job.HoldsUnchanged && live.IsPending() {
		live.Awaits = nil // meeting them no longer says that the job may start
		live.State = job.Held
		if change.Holds == job.HoldsLifted {
			live.State = job.Queued
		}
	}
	if change.Priority != nil {
		live.Priority = *change.Priority
	}
	if change.Project != nil && live.IsPending() {
		live.Project = *change.Project
	}
	if change.Account != nil && live.IsPending() {
		live.AccountName = *change.Account
	}
	if change.Select != nil {
		live.Select = *change.Select
	}
	isAltered := func(amount job.Amount) bool {
		_, hasNewAmount := change.Resources.Get(amount.Name)
		return hasNewAmount || slices.Contains(change.Altered, amount.Name)
	}
	kept := slices.DeleteFunc(slices.Clone(live.Resources), isAltered)
	live.Resources = slices.Concat(kept, change.Resources)
	return live
}
