// Package board holds a cluster's live jobs, and what each user has running and waiting.
// The log and the server's snapshots both feed it. It has no say in job documents.
package board

import (
	"maps"
	"slices"
	"unique"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Board is the set of live jobs. Every count is derived from that set, so none can go negative.
type Board struct {
	Totals

	jobs    map[string]*entry
	users   map[string]*user
	measure measure
	// waitingWith counts the users who have a job queued, by their number of running jobs.
	waitingWith map[int]int
	// dependents has the ids of the jobs that are held for a job, by that job's id.
	dependents map[string]map[string]bool

	// departed has the last record of jobs that are not on the board, newer first. A snapshot from
	// before horizon cannot be applied, since the records after it are no longer all known.
	departed [2]map[string]wire.Position
	turned   wire.Position
	horizon  wire.Position

	changedUsers map[string]bool
	// changedJobs says of each job that has changed whether readers know it as waiting.
	changedJobs map[string]bool
}

// Totals is what a board knows beside its jobs.
type Totals struct {
	Starts, UnfairStarts int64
	// ServerReleases is restrict_res_to_release_on_suspend, as a snapshot last gave it.
	ServerReleases []string
}

type entry struct {
	wire.Job
	// touched is where the job's latest record begins, and altered the latest that left its state alone.
	touched, altered wire.Position
}

// New returns an empty board.
func New(cfg *config.Config) *Board {
	return &Board{
		jobs: map[string]*entry{}, users: map[string]*user{}, measure: newMeasure(cfg), waitingWith: map[int]int{},
		dependents:   map[string]map[string]bool{},
		departed:     [2]map[string]wire.Position{{}},
		changedUsers: map[string]bool{}, changedJobs: map[string]bool{},
	}
}

// Len is the number of live jobs.
func (b *Board) Len() int { return len(b.jobs) }

// put adds a job or replaces it.
func (b *Board) put(job wire.Job, touched wire.Position) {
	b.take(job.ID)
	if job.User == "" || job.Queue == wire.DoorbellQueue {
		return // Torque's Q names no user
	}
	share(&job)
	b.jobs[job.ID] = &entry{Job: job, touched: touched}
	b.count(&job, +1)
	b.link(&job)
	if _, noted := b.changedJobs[job.ID]; !noted && job.IsPending() {
		b.changedJobs[job.ID] = false
	}
}

// share keeps one copy of the texts that many jobs have, and none of the record that they were cut from.
func share(job *wire.Job) {
	for _, text := range []*string{&job.User, &job.Group, &job.Project, &job.Queue, &job.Select} {
		*text = unique.Make(*text).Value()
	}
	for i := range job.Resources {
		job.Resources[i].Name = unique.Make(job.Resources[i].Name).Value()
	}
}

func (b *Board) take(id string) {
	old := b.jobs[id]
	if old == nil {
		return
	}
	delete(b.jobs, id)
	b.count(&old.Job, -1)
	b.unlink(&old.Job)
	if known, noted := b.changedJobs[id]; noted && !known {
		delete(b.changedJobs, id) // it came and went unseen
	} else if old.IsPending() {
		b.changedJobs[old.ID] = true
	}
}

// Changes is what happened to a board since it was last asked.
type Changes struct {
	Users   []wire.UserUsage
	Waiting []*wire.Job
	Gone    []string
}

// Changes returns what has changed, and forgets it.
func (b *Board) Changes() (changes Changes) {
	for _, name := range slices.Sorted(maps.Keys(b.changedUsers)) {
		if usage, differs := b.report(name); differs {
			changes.Users = append(changes.Users, usage)
		}
	}
	for id := range b.changedJobs {
		if job := b.jobs[id]; job != nil && job.IsPending() {
			changes.Waiting = append(changes.Waiting, &job.Job)
		} else {
			changes.Gone = append(changes.Gone, id)
		}
	}
	// New maps, because a cleared one would stay as slow to walk as it was at its largest.
	b.changedUsers, b.changedJobs = map[string]bool{}, map[string]bool{}
	return changes
}

// Usage returns that of every user who has had a job, by name.
func (b *Board) Usage() (all []wire.UserUsage) {
	for _, name := range slices.Sorted(maps.Keys(b.users)) {
		all = append(all, b.usage(name))
	}
	return all
}

// Waiting returns the queued and held jobs.
func (b *Board) Waiting() (waiting []*wire.Job) {
	for _, job := range b.jobs {
		if job.IsPending() {
			waiting = append(waiting, &job.Job)
		}
	}
	return waiting
}
