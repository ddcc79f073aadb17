// Package queueview keeps a copy of a cluster's usage and waiting jobs by
// following the queue topic. The qalter sink and the page read it.
package queueview

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// View is a source's state at one place in its log.
type View struct {
	wire.Source
	wire.Progress
	Users map[string]wire.UserUsage
	// Waiting has the queued and held jobs, by id. A job that changes is replaced, never modified.
	Waiting map[string]*wire.Job
}

// Change says what one or more updates did to a view.
type Change struct {
	// Reset means that the view was replaced, and anything may have changed.
	Reset bool
	// Users are those whose counts or waiting jobs changed, perhaps more than once each.
	Users []string
	// Jobs are the ids of waiting jobs that came, changed or went.
	Jobs []string
}

// Add makes c cover a later change too.
func (c *Change) Add(later Change) {
	if c.Reset = c.Reset || later.Reset; c.Reset {
		c.Users, c.Jobs = nil, nil
	} else {
		c.Users, c.Jobs = append(c.Users, later.Users...), append(c.Jobs, later.Jobs...)
	}
}

// replica builds a view from one processor's updates, in their order and with none missing.
type replica struct {
	view   *View
	epoch  string
	serial int64
	change Change
	asked  time.Time
}

// apply reports whether the view is now whole, and whether it needs a new copy to become so.
func (r *replica) apply(update *wire.QueueUpdate) (whole, resend bool) {
	follows := r.view != nil && update.Epoch == r.epoch && update.Serial == r.serial+1
	if !follows && r.view != nil && r.isBehind(update) {
		return false, false
	}
	if update.Reset {
		r.view = &View{Source: update.Source, Users: map[string]wire.UserUsage{}, Waiting: map[string]*wire.Job{}}
		r.change = Change{Reset: true}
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
	for _, job := range update.Waiting {
		r.remove(job.ID)
		r.view.Waiting[job.ID] = &job
		r.note(&job)
	}
	return !update.More, false
}

// isBehind recognises a processor that is catching up, or one that woke after its partition had moved.
func (r *replica) isBehind(update *wire.QueueUpdate) bool {
	return update.Epoch != r.epoch && update.Progress.Stream == r.view.Stream && update.Progress.Seq < r.view.Seq
}

func (r *replica) remove(id string) {
	if job := r.view.Waiting[id]; job != nil {
		delete(r.view.Waiting, id)
		r.note(job)
	}
}

func (r *replica) note(job *wire.Job) {
	r.change.Users = append(r.change.Users, job.User)
	r.change.Jobs = append(r.change.Jobs, job.ID)
}
