package usage

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// The log has no record of a dependency being met, but it has the start or end that meets it.
// So the board releases the job itself, and the cycle that follows that very record sees its rung.

func (b *Board) link(live *job.Live) {
	for _, dependency := range live.Awaits {
		if b.dependents[dependency.Job] == nil {
			b.dependents[dependency.Job] = map[string]bool{}
		}
		b.dependents[dependency.Job][live.ID] = true
	}
}

func (b *Board) unlink(live *job.Live) {
	for _, dependency := range live.Awaits {
		delete(b.dependents[dependency.Job], live.ID)
		if len(b.dependents[dependency.Job]) == 0 {
			delete(b.dependents, dependency.Job)
		}
	}
}

// register makes a new job one of those that others have announced with depend=on:N.
func (b *Board) register(id string, precedes []job.Dependency, at job.Position) {
	for _, later := range precedes {
		known := b.jobs[later.Job]
		if known == nil {
			continue
		}
		dependency := job.Dependency{Job: id, OnStart: later.OnStart}
		announced := slices.Index(known.Awaits, job.Dependency{})
		if announced < 0 || slices.Contains(known.Awaits, dependency) { // a routed job has a second Q
			continue
		}
		live := known.Live
		live.Awaits = slices.Clone(live.Awaits)
		live.Awaits[announced] = dependency
		b.put(live, at)
	}
}

func (b *Board) releaseAfterStart(id string, at job.Position) {
	b.release(id, at, func(d job.Dependency) bool { return d.Job == id && d.OnStart })
}

func (b *Board) releaseAfterEnd(id string, at job.Position) {
	b.release(id, at, func(d job.Dependency) bool { return d.Job == id })
}

func (b *Board) release(id string, at job.Position, isMet func(job.Dependency) bool) {
	for _, dependent := range slices.Collect(maps.Keys(b.dependents[id])) {
		live := b.jobs[dependent].Live
		if !slices.ContainsFunc(live.Awaits, isMet) {
			continue
		}
		live.Awaits = slices.DeleteFunc(slices.Clone(live.Awaits), isMet)
		if len(live.Awaits) == 0 && live.State == job.Held {
			live.State = job.Queued
		}
		b.put(live, at)
	}
}
