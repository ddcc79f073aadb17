package usage

import (
	"cmp"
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
type freed map[string][]room

// room is what is left of one end's processors.
type room struct {
	cpus, gpus float64
	// reported is when Freed first told of it. It is zero until then.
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
		b.eachOwnedPart(e, b.freed.take)
	case (e.Kind == job.EventEnded || e.Kind == job.EventRequeued) && wasRunning:
		b.eachOwnedPart(e, b.freed.add)
	}
}

func (b *Board) eachOwnedPart(e *job.Event, visit func(class string, cpus, gpus float64)) {
	held := e.Details.Allocation()
	for i := range held.Hosts {
		host := &held.Hosts[i]
		classes := b.measure.Owned.Of(host.Name)
		for _, vnode := range host.Vnodes {
			classes = append(classes, b.measure.Owned.Of(vnode)...)
		}
		slices.Sort(classes)
		for _, class := range slices.Compact(classes) {
			visit(class, held.On(host, "ncpus"), held.On(host, "ngpus"))
		}
	}
}

func (f freed) add(class string, cpus, gpus float64) {
	rooms := f[class]
	// Ends that nobody has been told of are one room, so that reading history makes no long list.
	if len(rooms) == 0 || !rooms[len(rooms)-1].reported.IsZero() {
		rooms = append(rooms, room{})
	}
	rooms[len(rooms)-1].cpus += cpus
	rooms[len(rooms)-1].gpus += gpus
	f[class] = rooms
}

// take goes from the newest room to the oldest. What has stayed free for a while is likely to be of no use.
func (f freed) take(class string, cpus, gpus float64) {
	for i := range slices.Backward(f[class]) {
		r := &f[class][i]
		takenCPUs := min(cpus, r.cpus)
		takenGPUs := min(gpus, r.gpus)
		r.cpus -= takenCPUs
		r.gpus -= takenGPUs
		cpus -= takenCPUs
		gpus -= takenGPUs
	}
}

// Freed returns what ends have lately freed on nodes that have owners, and no start has taken.
func (b *Board) Freed(now time.Time) (all []policy.Room) {
	isGone := func(r room) bool { return r.cpus == 0 || !r.reported.IsZero() && now.Sub(r.reported) >= roomLife }
	for _, class := range slices.Sorted(maps.Keys(b.freed)) {
		rooms := slices.DeleteFunc(b.freed[class], isGone)
		b.freed[class] = rooms
		sum := policy.Room{Class: class}
		for i := range rooms {
			rooms[i].reported = cmp.Or(rooms[i].reported, now)
			sum.CPUs += rooms[i].cpus
			sum.GPUs += rooms[i].gpus
		}
		if sum.CPUs > 0 {
			all = append(all, sum)
		}
	}
	return all
}
