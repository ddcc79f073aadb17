// Package queueview keeps a copy of a cluster's usage and waiting jobs by
// following the queue topic. The qalter sink and the page read it.
package queueview

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// View is a source's state at one place in its log.
type View struct {
	job.Source
	wire.Progress
	policy.Queue
}

// replica builds a view from one processor's updates, in their order and with none missing.
type replica struct {
	// view is nil until the first whole copy. epoch and serial are those of the last update in it.
	view   *View
	epoch  string
	serial int64
	// asked is when a whole copy was last asked for.
	asked time.Time
}

// outcome is what became of an update.
type outcome int

const (
	applied outcome = iota
	// stale updates come from a processor that knows less than the view does.
	stale
	// afterGap updates build on one that the replica has not seen, so only a whole copy helps.
	// Meanwhile the view stays as it was, and its readers can tell its age from its Progress.
	afterGap
)

// apply takes in an update, and adds to change what that did.
func (r *replica) apply(update *wire.QueueUpdate, change *policy.Change) outcome {
	switch {
	case r.isStale(update):
		return stale
	case update.Reset:
		r.view = &View{Source: update.Source, Queue: *policy.NewQueue()}
		*change = policy.Change{Reset: true}
	case r.view == nil || update.Epoch != r.epoch || update.Serial != r.serial+1:
		return afterGap
	}
	r.epoch = update.Epoch
	r.serial = update.Serial
	r.view.Progress = update.Progress
	r.view.Freed = update.Freed
	if update.Overspent != nil {
		r.view.Overspent = *update.Overspent
	}

	for _, usage := range update.Users {
		r.view.SetUsage(usage)
		change.Users = append(change.Users, usage.User)
	}
	for _, id := range update.Gone {
		r.remove(id, change)
	}
	for _, j := range update.Waiting {
		r.remove(j.ID, change) // the id may have been another user's
		r.view.Waiting[j.ID] = &j
		note(&j, change)
	}
	return applied
}

// isStale recognises a processor that is catching up, or one that woke after its partition had moved.
// Even its whole copy would take the view back in time. Places in different streams cannot be compared.
func (r *replica) isStale(update *wire.QueueUpdate) bool {
	if r.view == nil || update.Epoch == r.epoch {
		return false
	}
	return update.Progress.Stream == r.view.Stream && update.Progress.Seq < r.view.Seq
}

func (r *replica) remove(id string, change *policy.Change) {
	if j := r.view.Waiting[id]; j != nil {
		delete(r.view.Waiting, id)
		note(j, change)
	}
}

func note(j *job.Live, change *policy.Change) {
	change.Users = append(change.Users, j.User)
	change.Jobs = append(change.Jobs, j.ID)
}
