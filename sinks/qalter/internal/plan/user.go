package plan

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

type user struct {
	name  string
	usage job.Usage
	// held divides that among the holders for which it counts.
	held map[string]float64
	// jobs are the queued and the held ones, in the user's own order.
	jobs []*entry
	// pools are the limited amounts on which the order of the user's turns depends.
	pools limits.Amounts
	// first has the first few jobs of the user's line that can start.
	first []*entry
	// stakes are the user's parts in holders, as they were when the jobs were last lined up.
	stakes map[*holder]*stake
}

func (p *Plan) user(name string) *user {
	if p.users[name] == nil {
		p.users[name] = &user{name: name, stakes: map[*holder]*stake{}}
	}
	return p.users[name]
}

// forgetIfIdle keeps the plan as large as the present, and not as all users that there have ever been.
//
// It goes by the user's jobs and not by the usage, which does not count held ones. And it cannot be left to
// ranking, since a sink that stands by takes in every change and ranks nothing.
func (p *Plan) forgetIfIdle(u *user) {
	if u.usage.Running > 0 || len(u.held) > 0 || len(u.jobs) > 0 {
		return
	}
	if p.stale[u] || len(u.stakes) > 0 {
		p.staleUserLeft = true
	}
	p.withdraw(u)
	delete(p.stale, u)
	delete(p.users, u.name)
}

func (p *Plan) markAllStale() {
	for _, u := range p.users {
		p.stale[u] = true
	}
}

// setUsage returns by how much the number of running jobs has risen.
func (p *Plan) setUsage(name string, usage job.Usage) (rise int) {
	u := p.user(name)
	rise = usage.Running - u.usage.Running
	u.usage = usage
	u.usage.User = name // the queue has no usage for a user who holds nothing
	if rise != 0 {
		p.stale[u] = true
	}
	p.measure(u)
	p.forgetIfIdle(u)
	return rise
}

func (p *Plan) measure(u *user) {
	if held := p.sharing.HeldBy(u.usage); !maps.Equal(held, u.held) {
		u.held = held
		p.stale[u] = true
	}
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
