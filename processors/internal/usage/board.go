// Package usage keeps a cluster's live jobs, and what each user has running and waiting.
// The log's events and the server's snapshots both feed it. It has no say in job documents.
package usage

import (
	"maps"
	"slices"
	"unique"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// Board is the set of live jobs. Every count is derived from that set, so none can go negative.
type Board struct {
	Totals

	measure measure
	jobs    map[string]*entry
	// users has those who have a job, and until the next call of Changes those who had one.
	users    map[string]*user
	fairness fairness
	// dependents has the ids of the jobs that are held for a job, by that job's id.
	dependents map[string]map[string]bool
	departures departures
	freed      freed

	changedUsers map[string]bool
	changedJobs  map[string]jobChange
}

// Totals is what a board knows beside its jobs.
type Totals struct {
	Starts, UnfairStarts int64
	// Minutes has the starts of each of the latest, at its number modulo 60.
	Minutes [60]MinutesStarts
	// ServerReleases is restrict_res_to_release_on_suspend, as a snapshot last gave it.
	ServerReleases []string
}

type entry struct {
	job.Live
	// touched is where the job's latest record begins, and altered the latest that left its state alone.
	// Each is zero if there has been none since a snapshot or a checkpoint gave the job.
	touched, altered job.Position
}

// jobChange says whether the readers of Changes have heard of a waiting job.
type jobChange int

const (
	unchanged jobChange = iota
	// arrived jobs are news to them. If one goes again, they need never know.
	arrived
	// replaced jobs they know as waiting, so they must hear what has become of them.
	replaced
)

// NewBoard returns an empty board.
func NewBoard(settings Settings) *Board {
	return &Board{
		measure:      newMeasure(settings),
		jobs:         map[string]*entry{},
		users:        map[string]*user{},
		fairness:     newFairness(policy.NewSharing(policy.Priority{}, nil, policy.Overspent{})),
		dependents:   map[string]map[string]bool{},
		freed:        freed{},
		changedUsers: map[string]bool{},
		changedJobs:  map[string]jobChange{},
	}
}

// Len is the number of live jobs.
func (b *Board) Len() int { return len(b.jobs) }

// put adds a job or replaces it.
func (b *Board) put(live job.Live, touched job.Position) {
	b.take(live.ID)
	if live.User == "" || live.Queue == job.DoorbellQueue {
		return // Torque names no user when it queues a job
	}
	intern(&live)
	b.jobs[live.ID] = &entry{Live: live, touched: touched}
	b.count(&live, +1)
	b.link(&live)
	if live.IsPending() && b.changedJobs[live.ID] == unchanged {
		b.changedJobs[live.ID] = arrived
	}
}

// intern keeps one copy of the texts that many jobs have, and none of the record that they were cut from.
func intern(live *job.Live) {
	texts := [...]*string{&live.User, &live.Group, &live.Project, &live.AccountName, &live.Queue, &live.Select}
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
	for _, amounts := range [...]job.Amounts{live.Resources, live.WholeNodes} {
		for i := range amounts {
			amounts[i].Name = unique.Make(amounts[i].Name).Value()
		}
	}
}

// take removes a job, if it is there.
func (b *Board) take(id string) {
	old := b.jobs[id]
	if old == nil {
		return
	}
	delete(b.jobs, id)
	b.count(&old.Live, -1)
	b.unlink(&old.Live)
	if b.changedJobs[id] == arrived {
		delete(b.changedJobs, id)
	} else if old.IsPending() {
		b.changedJobs[old.ID] = replaced
	}
}

// Changes is what happened to a board since it was last asked.
type Changes struct {
	Users []job.Usage
	// Waiting has the queued and held jobs that are new or changed. Gone has the ids of those that wait no longer.
	Waiting []*job.Live
	Gone    []string
}

// IsEmpty reports whether nothing has happened.
func (c *Changes) IsEmpty() bool { return len(c.Users) == 0 && len(c.Waiting) == 0 && len(c.Gone) == 0 }

// Changes returns what has changed, and forgets it. A user who has no job left is in it one last time.
func (b *Board) Changes() (changes Changes) {
	for _, name := range slices.Sorted(maps.Keys(b.changedUsers)) {
		u := b.users[name]
		now := u.usage(name, b.measure)
		if u.reported == nil || !sameUsage(u.reported, &now) {
			changes.Users = append(changes.Users, now)
			u.reported = &now
		}
		if u.jobs == 0 {
			delete(b.users, name)
		}
	}
	for id := range b.changedJobs {
		if known := b.jobs[id]; known != nil && known.IsPending() {
			changes.Waiting = append(changes.Waiting, &known.Live)
		} else {
			changes.Gone = append(changes.Gone, id)
		}
	}
	// New maps, because a cleared one would stay as slow to walk as it was at its largest.
	b.changedUsers = map[string]bool{}
	b.changedJobs = map[string]jobChange{}
	return changes
}

// Usage returns, by name, that of every user who has a job or has had one since the last call of Changes.
func (b *Board) Usage() (all []job.Usage) {
	for _, name := range slices.Sorted(maps.Keys(b.users)) {
		all = append(all, b.users[name].usage(name, b.measure))
	}
	return all
}

// Pending returns the queued and held jobs.
func (b *Board) Pending() (waiting []*job.Live) {
	for _, known := range b.jobs {
		if known.IsPending() {
			waiting = append(waiting, &known.Live)
		}
	}
	return waiting
}
