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
	view   *View
	epoch  string
	serial int64
	change policy.Change
	asked  time.Time
}

// apply reports whether the view is now whole, and whether it needs a new copy to become so.
func (r *replica) apply(update *wire.QueueUpdate) (whole, resend bool) {
	follows := r.view != nil && update.Epoch == r.epoch && update.Serial == r.serial+1
	if !follows && r.view != nil && r.isBehind(update) {
		return false, false
	}
	if update.Reset {
		r.view = &View{Source: update.Source, Queue: policy.Queue{Users: map[string]job.Usage{}, Waiting: map[string]*job.Live{}}}
		r.change = policy.Change{Reset: true}
	} else if !follows {
		return false, true
	}
	r.epoch, r.serial, r.view.Progress = update.Epoch, update.Serial, update.Progress

	for _, usage := range update.Users {
		r.view.Users[usage.User] = usage
		r.change.Users = append(r.change.Users, usage.User)
	}
	for _, id := range update.Gone {
		r.remove(id)
	}
	for _, j := range update.Waiting {
		r.remove(j.ID)
		r.view.Waiting[j.ID] = &j
		r.note(&j)
	}
	return !update.More, false
}

// isBehind recognises a processor that is catching up, or one that woke after its partition had moved.
func (r *replica) isBehind(update *wire.QueueUpdate) bool {
	return update.Epoch != r.epoch && update.Progress.Stream == r.view.Stream && update.Progress.Seq < r.view.Seq
}

func (r *replica) remove(id string) {
	if j := r.view.Waiting[id]; j != nil {
		delete(r.view.Waiting, id)
		r.note(j)
	}
}

func (r *replica) note(j *job.Live) {
	r.change.Users = append(r.change.Users, j.User)
	r.change.Jobs = append(r.change.Jobs, j.ID)
}
