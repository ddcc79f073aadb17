package runs

import (
	"slices"
	"strconv"

	"github.com/qstream-hpc/qstream/internal/job"
)

// TakeOver moves an event's job here from the tracker of restored files, if only that one has the start of its run.
func (t *Tracker) TakeOver(e *job.Event, restored *Tracker) {
	if !restored.Awaits(e) || t.Awaits(e) {
		return
	}
	taken := restored.find(e.JobID)
	if own := t.find(e.JobID); own != nil {
		if own.Run.hasStart() || len(own.Closures) > 0 { // the job has had a later run
			return
		}
		taken.Run.continueWith(own.Run)
	}
	delete(restored.Jobs, e.JobID)
	delete(restored.Departed, e.JobID)
	*t.track(e) = *taken
}

// continueWith adds what was noted of a run without its start. Either may be nil.
func (o *OpenRun) continueWith(later *OpenRun) {
	if o == nil || later == nil {
		return
	}
	o.Last = max(o.Last, later.Last)
	o.Deleted = o.Deleted || later.Deleted
	o.Suspensions = slices.Concat(o.Suspensions, later.Suspensions)
	o.Releases = slices.Concat(o.Releases, later.Releases)
}

// OtherID is the id under which an index may hold the run already, or "".
//
// A run has the id of what closed it first: a record gives it a run_count, and a guess none. So a reading of
// the log in another order may give it the other id. Reordered says whether there has been such a reading.
func (c *Closed) OtherID(source job.Source, reordered bool) string {
	if c.ownID != "" || !reordered {
		return c.ownID
	}
	other := c.describedBy.Attempt
	switch {
	case other.Count != "":
		other.Count = ""
	case c.likelyCount > 0:
		other.Count = strconv.FormatInt(c.likelyCount, 10)
	default:
		return ""
	}
	return job.RunID(source, c.describedBy.JobID, other)
}

// likelyCount is the run_count that the end of a job's run would have, or 0 for none. No start gives it.
func (t *Tracker) likelyCount(tracked *Job, start *job.Event) int64 {
	countsRuns := start.FromPBS
	if t.HasSeenEnd {
		countsRuns = t.CountsRuns
	}
	if !countsRuns {
		return 0
	}
	if previous := tracked.previousRun(start, nil); previous != nil {
		return max(previous.Count, 1) + 1
	}
	return 1
}
