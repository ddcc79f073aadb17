package plan

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

type user struct {
	name    string
	running int
	// jobs are the queued and the held ones, in the user's own order.
	jobs []*entry
	// pools are the limited amounts on which the order of the user's turns depends.
	pools limits.Amounts
	// best has the user's job that each partition's scheduler would start first.
	best map[string]*entry

	// alters and heapIndex belong to dueAlters.
	alters    []Alter
	heapIndex int
}

func (p *Plan) user(name string) *user {
	if p.users[name] == nil {
		p.users[name] = &user{name: name}
	}
	return p.users[name]
}

// forgetIfIdle keeps the plan as large as the present, and not as all users that there have ever been.
//
// It goes by the user's jobs and not by the usage, which does not count held ones. And it cannot be left to
// ranking, since a sink that stands by takes in every change and ranks nothing.
func (p *Plan) forgetIfIdle(u *user) {
	if u.running > 0 || len(u.jobs) > 0 {
		return
	}
	if p.stale[u] {
		p.staleUserLeft = true
	}
	p.due.set(u, nil)
	delete(p.stale, u)
	delete(p.users, u.name)
}

func (p *Plan) markAllStale() {
	for _, u := range p.users {
		p.stale[u] = true
	}
}

func (p *Plan) setRunning(name string, running int) (rise int) {
	u := p.user(name)
	rise = running - u.running
	if rise != 0 {
		u.running = running
		p.stale[u] = true
	}
	p.forgetIfIdle(u)
	return rise
}

// setHeld has those users ranked again whose jobs ask of a pool that has changed.
func (p *Plan) setHeld(held limits.Amounts) {
	before := p.held
	p.held = held
	if maps.Equal(held, before) {
		return
	}
	for _, u := range p.users {
		for pool := range u.pools {
			if held[pool] != before[pool] {
				p.stale[u] = true
			}
		}
	}
}

func (p *Plan) insert(j *entry) {
	u := p.user(j.User)
	u.jobs = slices.Insert(u.jobs, u.indexOf(j), j)
	p.stale[u] = true
}

func (p *Plan) extract(j *entry) {
	u := p.users[j.User]
	i := u.indexOf(j)
	u.jobs = slices.Delete(u.jobs, i, i+1)
	p.stale[u] = true
}

func (u *user) indexOf(j *entry) int {
	i, _ := slices.BinarySearchFunc(u.jobs, j, func(a, b *entry) int {
		return job.CompareOwnOrder(a.Live, b.Live)
	})
	return i
}
