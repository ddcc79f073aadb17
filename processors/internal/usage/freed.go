package usage

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// roomLife is how long what an end has freed counts as free. The log does not tell of a node that goes
// offline or into a reservation, so only fresh news can be trusted. A cycle follows an end well within it.
const roomLife = 10 * time.Second

// freed is what has lately come free on each class of nodes that has owners. It is in no checkpoint.
type freed map[string]*room

type room struct {
	policy.Room
	// reported is when Freed first told of the latest end. It is zero until then.
	reported time.Time
}

// noteRoom takes an event, and its job as it was before. That may be nil.
func (b *Board) noteRoom(e *job.Event, known *entry) {
	if b.measure.Owned == nil || job.IsArrayParent(e.JobID) {
		return
	}
	wasRunning := known != nil && known.State == job.Running
	switch {
	case e.Kind == job.EventStarted && !wasRunning:
		b.addRoom(e, -1)
	case (e.Kind == job.EventEnded || e.Kind == job.EventRequeued) && wasRunning:
		b.addRoom(e, +1)
	}
}

func (b *Board) addRoom(e *job.Event, sign float64) {
	held := e.Details.Allocation()
	for i := range held.Hosts {
		host := &held.Hosts[i]
		classes := b.measure.Owned.Of(host.Name)
		for _, vnode := range host.Vnodes {
			classes = append(classes, b.measure.Owned.Of(vnode)...)
		}
		slices.Sort(classes)
		for _, class := range slices.Compact(classes) {
			b.freed.add(class, sign*held.On(host, "ncpus"), sign*held.On(host, "ngpus"))
		}
	}
}

func (f freed) add(class string, cpus, gpus float64) {
	r := f[class]
	if r == nil {
		r = &room{Room: policy.Room{Class: class}}
		f[class] = r
	}
	r.CPUs += cpus
	r.GPUs = max(r.GPUs+gpus, 0)
	if cpus > 0 {
		r.reported = time.Time{}
	}
	if r.CPUs <= 0 {
		delete(f, class)
	}
}

// Freed returns what ends have lately freed on nodes that have owners, and no start has taken.
func (b *Board) Freed(now time.Time) (rooms []policy.Room) {
	for _, class := range slices.Sorted(maps.Keys(b.freed)) {
		r := b.freed[class]
		if r.reported.IsZero() {
			r.reported = now
		}
		if now.Sub(r.reported) >= roomLife {
			delete(b.freed, class)
			continue
		}
		rooms = append(rooms, r.Room)
	}
	return rooms
}
