package runs

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Going returns the runs that had begun by some time and have not ended, each as if it ended then.
// The tracker goes on following them.
func (t *Tracker) Going(until int64) (going []*Closed) {
	for id, tracked := range t.Jobs {
		if tracked.Run.hasStart() && tracked.Run.Start <= until {
			going = append(going, t.AsIfEnded(id, until))
		}
	}
	return going
}

// IsGoing reports whether a job has a run that has begun and not ended.
func (t *Tracker) IsGoing(jobID string) bool {
	tracked := t.Jobs[jobID]
	return tracked != nil && tracked.Run.hasStart()
}

// LastHeard is when the log last spoke of the run of a job that IsGoing.
func (t *Tracker) LastHeard(jobID string) int64 {
	open := t.Jobs[jobID].Run
	return max(open.Start, open.Last)
}

// AsIfEnded is Going for one job that IsGoing.
func (t *Tracker) AsIfEnded(jobID string, until int64) *Closed {
	tracked := t.Jobs[jobID]
	closed := &Closed{
		describedBy: accounting.Reread(tracked.Run.Record),
		outcome:     job.StillRunning,
		end:         tracked.Run.goesOnUntil(until),
		booted:      tracked.Booted,
		open:        tracked.Run,
	}
	closed.id = job.RunID(t.Source, jobID, closed.describedBy.Attempt)
	closed.waitedFrom = tracked.waitedFrom(closed, nil)
	return closed
}

// AwaitsItsEnd reports whether a run that is still going has been deleted. If no end comes, it is taken back to that.
func (c *Closed) AwaitsItsEnd() bool { return c.open.Deleted && c.end > c.open.Last }

func (o *OpenRun) goesOnUntil(until int64) int64 {
	hasStopped := o.Checkpointed || o.Deleted && until-o.Last > afterDeletion
	if hasStopped {
		return max(min(o.Last, until), o.Start)
	}
	return until
}

// IsOverdue reports whether a run that is still going has outlasted its walltime by far, so that its end may be lost.
func (c *Closed) IsOverdue(run *job.Run) bool {
	if c.outcome != job.StillRunning || c.open.Walltime == 0 {
		return false
	}
	active := run.Span().Seconds() - run.SuspendedIn(run.Span())
	return active > c.open.Walltime+hour
}

// Follows reports whether the tracker knows of a run of a job, open or closed.
func (t *Tracker) Follows(jobID string) bool { return t.find(jobID) != nil }
