// Package plan compares the values that waiting jobs should have with those
// that they have, and says which to write next. It makes no call to PBS.
//
//   - plan.go keeps a copy of the waiting jobs.
//   - line.go puts a user's jobs in the order of their turns.
//   - turn.go keeps the turn of a job that has to wait for nodes.
//   - alters.go finds the differences, and results.go takes in what came of writing them.
package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Plan is one source's waiting jobs. It belongs to one goroutine.
type Plan struct {
	cfg *config.Config
	// depth is how many of each user's first jobs are urgent.
	depth int
	// accepts leaves out jobs whose ids must not reach PBS. ownerOf is nil without owner priority.
	accepts func(id string) bool
	ownerOf func(*job.Live) int

	jobs  map[string]*entry
	users map[string]*user
	// stale has the users whose jobs must be ranked again, and alters what ranking found to differ.
	stale  map[*user]bool
	alters map[*user][]Alter

	rules *limits.Rules
	held  limits.Amounts
	turns turns

	// unconfirmed has the jobs whose latest write has yet to show in the log or a snapshot.
	unconfirmed map[*entry]bool
	// resting has the jobs that are left alone after a failure, and until when.
	resting  map[*entry]time.Time
	progress wire.Progress
}

type user struct {
	running int
	// jobs are in the user's own order.
	jobs []*entry
	// pools are the limited amounts on which the order of the user's turns depends.
	pools limits.Amounts
	// best has the user's job that each partition's scheduler would start first.
	best map[string]*entry
}

// New returns an empty plan.
func New(cfg *config.Config, depth int, accepts func(id string) bool, ownerOf func(*job.Live) int) *Plan {
	return &Plan{
		cfg: cfg, depth: depth, accepts: accepts, ownerOf: ownerOf,
		jobs: map[string]*entry{}, users: map[string]*user{},
		stale: map[*user]bool{}, alters: map[*user][]Alter{},
		rules: limits.NewRules(), turns: newTurns(),
		unconfirmed: map[*entry]bool{}, resting: map[*entry]time.Time{},
	}
}

// SetRules takes in the server's queues and limits. They count from the next Update on.
func (p *Plan) SetRules(rules *limits.Rules) {
	if rules.Equal(p.rules) {
		return
	}
	p.rules = rules
	p.held = nil
	for _, j := range p.jobs {
		j.demands = rules.Demands(j.Live)
	}
	p.markAllStale()
}

// Review makes the plan anew, since users can join and leave groups.
func (p *Plan) Review() {
	for _, j := range p.jobs {
		j.wanted.owner = missing
	}
	p.markAllStale()
}

func (p *Plan) markAllStale() {
	for _, u := range p.users {
		p.stale[u] = true
	}
}

// Update takes in what has changed in the view.
func (p *Plan) Update(view *queueview.View, change policy.Change) {
	if change.Reset {
		change = p.everything(view)
	}
	for _, id := range change.Jobs {
		p.set(id, view.Waiting[id])
	}
	rise := 0
	for _, name := range change.Users {
		rise += p.setRunning(p.user(name), view.Users[name].Running)
	}
	// A slot that the same update shows to be taken again was no chance for the job that is first now.
	if rise < 0 && !change.Reset {
		p.turns.slotCameFree = true
	}
	if len(change.Users) > 0 || p.held == nil {
		p.setHeld(p.rules.Held(view.Users))
	}
	if !view.Current.Equal(p.progress.Current) {
		p.confirm(view.Progress)
	}
	p.progress = view.Progress
}

// everything names all jobs and users that the plan or the view has.
func (p *Plan) everything(view *queueview.View) policy.Change {
	all := policy.Change{Reset: true, Jobs: slices.Collect(maps.Keys(p.jobs))}
	// In order, so that each goes to the end of its user's list.
	for _, j := range slices.SortedFunc(maps.Values(view.Waiting), job.CompareOwnOrder) {
		all.Jobs = append(all.Jobs, j.ID)
	}
	all.Users = slices.AppendSeq(slices.Collect(maps.Keys(p.users)), maps.Keys(view.Users))
	return all
}

func (p *Plan) user(name string) *user {
	if p.users[name] == nil {
		p.users[name] = &user{}
	}
	return p.users[name]
}

func (p *Plan) setRunning(u *user, running int) (rise int) {
	rise = running - u.running
	if rise != 0 {
		u.running = running
		p.stale[u] = true
	}
	return rise
}

func (p *Plan) setHeld(held limits.Amounts) {
	if !maps.Equal(held, p.held) {
		for _, u := range p.users {
			for pool := range u.pools {
				if held[pool] != p.held[pool] {
					p.stale[u] = true
				}
			}
		}
	}
	p.held = held
}

func (p *Plan) set(id string, news *job.Live) {
	known := p.jobs[id]
	if known != nil && known.Live == news {
		return
	}
	if news != nil && slices.Contains(p.cfg.Priority.SkipQueues, news.Queue) {
		news = nil
	}
	// A number can be used again.
	if known != nil && (news == nil || news.User != known.User || news.Created != known.Created) {
		p.remove(known)
		known = nil
	}
	switch {
	case known != nil:
		p.change(known, news)
	case news != nil && p.accepts(id):
		p.add(news)
	}
}

func (p *Plan) add(news *job.Live) {
	j := &entry{Live: news, logged: p.carried(news)}
	p.describe(j)
	p.jobs[j.ID] = j
	p.insert(j)
	p.adoptLogged(j)
}

func (p *Plan) change(j *entry, news *job.Live) {
	before := j.Live
	if job.CompareOwnOrder(before, news) != 0 {
		p.extract(j)
		j.Live = news
		j.reordered = true
		p.insert(j)
	}
	j.Live = news
	if news.Waiting() != before.Waiting() || news.Account() != before.Account() || p.shapeOf(news) != j.shape {
		p.describe(j)
		p.stale[p.users[j.User]] = true
		delete(p.resting, j)
	}
	if news.Waiting() < before.Waiting() { // it is held, or a subjob has started
		p.turns.leave(j)
	}
	if logged := p.carried(news); logged != j.logged {
		j.logged = logged
		j.echoed = true
	}
	if !p.unconfirmed[j] {
		p.believeLog(j)
	}
}

func (p *Plan) remove(j *entry) {
	p.extract(j)
	p.turns.leave(j)
	delete(p.jobs, j.ID)
	delete(p.resting, j)
	delete(p.unconfirmed, j)
}

func (p *Plan) insert(j *entry) {
	u := p.user(j.User)
	u.jobs = slices.Insert(u.jobs, u.place(j), j)
	p.stale[u] = true
}

func (p *Plan) extract(j *entry) {
	u := p.users[j.User]
	i := u.place(j)
	u.jobs = slices.Delete(u.jobs, i, i+1)
	p.stale[u] = true
}

func (u *user) place(of *entry) int {
	i, _ := slices.BinarySearchFunc(u.jobs, of, func(a, b *entry) int { return job.CompareOwnOrder(a.Live, b.Live) })
	return i
}
