package runs

import (
	"hash/fnv"

	"github.com/qstream-hpc/qstream/internal/job"
)

// A server can log one end twice, as after its restart. The tracker remembers at least this many digests.
const recentSize = 4096

// identify gives a run its id, and reports whether this is the first that the log tells of its end.
// Without a start in between, a second end with the same start time is the same run, whatever its run_count.
func (t *Tracker) identify(e *job.Event, wasOpen bool) (id string, isNew bool) {
	id = job.RunID(t.Source, e.JobID, e.Attempt)
	byID := digest(id)
	byStart := digest(e.JobID + " " + e.Attempt.Created + " " + e.Attempt.Start)
	isNew = !t.Recent.Has(byID) && (wasOpen || !t.Recent.Has(byStart))
	t.Recent.Add(byID, recentSize)
	t.Recent.Add(byStart, recentSize)
	return id, isNew
}

func (t *Tracker) rememberDeletion(jobID string) { t.Recent.Add(digest(jobID+" deleted"), recentSize) }

func (t *Tracker) wasDeleted(jobID string) bool { return t.Recent.Has(digest(jobID + " deleted")) }

// digest is part of the checkpoints' format.
func digest(key string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key)) // a hash cannot fail
	return hash.Sum64()
}
