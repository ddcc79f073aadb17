package board

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// The log has no record of a dependency being met, but it has the start or end that meets it.
// So the board releases the job itself, and the cycle that follows that very record sees its rung.

func (b *Board) link(job *wire.Job) {
	for _, dependency := range job.Awaits {
		if b.dependents[dependency.Job] == nil {
			b.dependents[dependency.Job] = map[string]bool{}
		}
		b.dependents[dependency.Job][job.ID] = true
	}
}

func (b *Board) unlink(job *wire.Job) {
	for _, dependency := range job.Awaits {
		delete(b.dependents[dependency.Job], job.ID)
		if len(b.dependents[dependency.Job]) == 0 {
			delete(b.dependents, dependency.Job)
		}
	}
}

// register makes a new job one of those that others have announced with depend=on:N.
func (b *Board) register(id string, precedes []wire.Dependency, at wire.Position) {
	for _, later := range precedes {
		known := b.jobs[later.Job]
		if known == nil {
			continue
		}
		dependency := wire.Dependency{Job: id, OnStart: later.OnStart}
		announced := slices.Index(known.Awaits, wire.Dependency{})
		if announced < 0 || slices.Contains(known.Awaits, dependency) { // a routed job has a second Q
			continue
		}
		job := known.Job
		job.Awaits = slices.Clone(job.Awaits)
		job.Awaits[announced] = dependency
		b.put(job, at)
	}
}

func (b *Board) releaseAfterStart(id string, at wire.Position) {
	b.release(id, at, func(d wire.Dependency) bool { return d.Job == id && d.OnStart })
}

func (b *Board) releaseAfterEnd(id string, at wire.Position) {
	b.release(id, at, func(d wire.Dependency) bool { return d.Job == id })
}

func (b *Board) release(id string, at wire.Position, isMet func(wire.Dependency) bool) {
	for _, dependent := range slices.Collect(maps.Keys(b.dependents[id])) {
		job := b.jobs[dependent].Job
		if !slices.ContainsFunc(job.Awaits, isMet) {
			continue
		}
		job.Awaits = slices.DeleteFunc(slices.Clone(job.Awaits), isMet)
		if len(job.Awaits) == 0 && job.State == wire.Held {
			job.State = wire.Queued
		}
		b.put(job, at)
	}
}
