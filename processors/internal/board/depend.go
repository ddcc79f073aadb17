package board

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// The log has no record of a dependency being met, but it has the start or end that meets it.
// So the board releases the job itself, and the cycle that follows that very record sees its rung.

func (b *Board) link(j *job.Live) {
	for _, dependency := range j.Awaits {
		if b.dependents[dependency.Job] == nil {
			b.dependents[dependency.Job] = map[string]bool{}
		}
		b.dependents[dependency.Job][j.ID] = true
	}
}

func (b *Board) unlink(j *job.Live) {
	for _, dependency := range j.Awaits {
		delete(b.dependents[dependency.Job], j.ID)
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
		j := known.Live
		j.Awaits = slices.Clone(j.Awaits)
		j.Awaits[announced] = dependency
		b.put(j, at)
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
		j := b.jobs[dependent].Live
		if !slices.ContainsFunc(j.Awaits, isMet) {
			continue
		}
		j.Awaits = slices.DeleteFunc(slices.Clone(j.Awaits), isMet)
		if len(j.Awaits) == 0 && j.State == job.Held {
			j.State = job.Queued
		}
		b.put(j, at)
	}
}
