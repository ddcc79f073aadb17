package runs

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Upgrade completes a tracker whose jobs were loaded from a checkpoint of version 1,
// given that version's digests and the stamp of the last record.
func (t *Tracker) Upgrade(digests recent.Set[uint64], now int64) {
	t.Recent = digests
	for _, tracked := range t.Jobs {
		tracked.Heard = now
		if open := tracked.Run; open.hasStart() {
			tracked.Heard = open.Last + open.Skew
			open.Walltime = accounting.Reread(open.Record).Walltime
		}
	}
}

// closureInVersion1 finds a run that was closed before an upgrade. Version 1 kept two digests of each of
// the latest runs, by its start and by its id, and not what had closed it.
func (t *Tracker) closureInVersion1(e *job.Event) (Closure, bool) {
	if !t.Recent.Has(digest(e.JobID + " " + e.Attempt.Created + " " + e.Attempt.Start)) {
		return Closure{}, false
	}
	closure := Closure{By: byEnd, Created: e.Created, Start: e.Start, End: e.Start, Written: e.Time}
	ownID := job.RunID(t.Source, e.JobID, e.Attempt)
	guessedID := job.RunID(t.Source, e.JobID, job.Attempt{Created: e.Attempt.Created, Start: e.Attempt.Start})
	switch {
	case t.Recent.Has(digest(ownID)):
		closure.ID = ownID
		closure.Count = e.RunCount
		if t.Jobs[e.JobID] != nil && e.Kind == job.EventEnded { // an earlier end would have removed the job
			closure.By = byGuess
		}
	case t.Recent.Has(digest(guessedID)):
		closure.ID = guessedID
		closure.By = byGuess
	}
	closure.Settled = closure.By == byEnd
	return closure, true
}
