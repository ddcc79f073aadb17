// Package board holds a cluster's live jobs, and what each user has running and waiting.
// The log and the server's snapshots both feed it. It has no say in job documents.
package board

import (
	"maps"
	"slices"
	"unique"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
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
	departed [2]map[string]job.Position
	turned   job.Position
	horizon  job.Position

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
	job.Live
	// touched is where the job's latest record begins, and altered the latest that left its state alone.
	touched, altered job.Position
}

// New returns an empty board.
func New(cfg *config.Config) *Board {
	return &Board{
		jobs: map[string]*entry{}, users: map[string]*user{}, measure: newMeasure(cfg), waitingWith: map[int]int{},
		dependents:   map[string]map[string]bool{},
		departed:     [2]map[string]job.Position{{}},
		changedUsers: map[string]bool{}, changedJobs: map[string]bool{},
	}
}

// Len is the number of live jobs.
func (b *Board) Len() int { return len(b.jobs) }

// put adds a job or replaces it.
func (b *Board) put(j job.Live, touched job.Position) {
	b.take(j.ID)
	if j.User == "" || j.Queue == job.DoorbellQueue {
		return // Torque's Q names no user
	}
	share(&j)
	b.jobs[j.ID] = &entry{Live: j, touched: touched}
	b.count(&j, +1)
	b.link(&j)
	if _, noted := b.changedJobs[j.ID]; !noted && j.IsPending() {
		b.changedJobs[j.ID] = false
	}
}

// share keeps one copy of the texts that many jobs have, and none of the record that they were cut from.
func share(j *job.Live) {
	for _, text := range []*string{&j.User, &j.Group, &j.Project, &j.Queue, &j.Select} {
		*text = unique.Make(*text).Value()
	}
	for i := range j.Resources {
		j.Resources[i].Name = unique.Make(j.Resources[i].Name).Value()
	}
}

func (b *Board) take(id string) {
	old := b.jobs[id]
	if old == nil {
		return
	}
	delete(b.jobs, id)
	b.count(&old.Live, -1)
	b.unlink(&old.Live)
	if known, noted := b.changedJobs[id]; noted && !known {
		delete(b.changedJobs, id) // it came and went unseen
	} else if old.IsPending() {
		b.changedJobs[old.ID] = true
	}
}

// Changes is what happened to a board since it was last asked.
type Changes struct {
	Users   []job.Usage
	Waiting []*job.Live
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
		if j := b.jobs[id]; j != nil && j.IsPending() {
			changes.Waiting = append(changes.Waiting, &j.Live)
		} else {
			changes.Gone = append(changes.Gone, id)
		}
	}
	// New maps, because a cleared one would stay as slow to walk as it was at its largest.
	b.changedUsers, b.changedJobs = map[string]bool{}, map[string]bool{}
	return changes
}

// Usage returns that of every user who has had a job, by name.
func (b *Board) Usage() (all []job.Usage) {
	for _, name := range slices.Sorted(maps.Keys(b.users)) {
		all = append(all, b.usage(name))
	}
	return all
}

// Waiting returns the queued and held jobs.
func (b *Board) Waiting() (waiting []*job.Live) {
	for _, j := range b.jobs {
		if j.IsPending() {
			waiting = append(waiting, &j.Live)
		}
	}
	return waiting
}
