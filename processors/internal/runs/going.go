package runs

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Going returns the runs that had begun by some time and have not ended, each as if it ended then.
// The tracker goes on following them.
func (t *Tracker) Going(until int64) (going []*Closed) {
	for id, tracked := range t.Jobs {
		open := tracked.Run
		if !open.hasStart() || open.Start > until {
			continue
		}
		closed := &Closed{
			describedBy: accounting.Reread(open.Record),
			outcome:     job.StillRunning,
			end:         open.goesOnUntil(until),
			booted:      tracked.Booted,
			open:        open,
		}
		closed.id = job.RunID(t.Source, id, closed.describedBy.Attempt)
		closed.waitedFrom = tracked.waitedFrom(closed, nil)
		going = append(going, closed)
	}
	return going
}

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
