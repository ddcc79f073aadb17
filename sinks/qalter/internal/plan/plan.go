// Package plan compares the values that waiting jobs should have with those that they have, and says
// which to write next. It makes no call to PBS, and is told the time.
//
//   - plan.go takes in changes of the queue, and keeps its jobs (job.go) by user (user.go).
//   - line.go puts a user's jobs in the order of their turns.
//   - holder.go merges the lines of users who share, as in a group.
//   - ladder.go gives the jobs of such a line their rungs, and rank.go finds those whose values differ.
//   - turn.go keeps the turn of a job that has to wait for nodes.
//   - freed.go puts owners first for what comes free on their nodes.
//   - alters.go hands out the differences, and results.go takes in what came of writing them.
//
// Its words: a job rests after a failed alter, until it is tried again. A user's line has their queued
// jobs, and the gathering one is short of a pool such as a licence. A turn comes to the job that is first
// when a slot comes free; it is kept, by the rung policy.Kept, if another would overtake; and it ends with
// the job's start, or is lost after two strikes, each a sign from the scheduler that the job will never
// start. Jobs of that shape, which ask for the same, are then stuck, and get no turn.
package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

// Options are what a plan is made with.
type Options struct {
	Policy policy.Settings
	// Depth is how many of each holder's first jobs are urgent.
	Depth int
	// Accepts leaves out jobs whose ids must not reach PBS.
	Accepts func(id string) bool
	// OwnerOf gives a job's owner priority. It is nil when no nodes have owners.
	OwnerOf func(*job.Live) int
	// MayUse reports whether a job may run anywhere, and is of an owner of a class. It is nil without the gate.
	MayUse func(j *job.Live, class string) bool
}

// Progress says how new the queue is.
type Progress struct {
	// Current is the time up to which the queue shows the log, and Snapshot that of the latest snapshot in it.
	Current, Snapshot time.Time
	// Starts counts the runs that have begun.
	Starts int64
}

// Plan is one source's waiting jobs. It belongs to one goroutine.
type Plan struct {
	priority policy.Priority
	owners   policy.Owners
	depth    int
	accepts  func(id string) bool
	ownerOf  func(*job.Live) int
	mayUse   func(*job.Live, string) bool

	sharing *policy.Sharing
	jobs    map[string]*entry
	users   map[string]*user
	holders map[string]*holder
	// stale has the users whose jobs must be lined up again. staleUserLeft stands for those that have been forgotten.
	stale         map[*user]bool
	staleUserLeft bool
	// staleHolders have jobs that must be ranked again.
	staleHolders map[*holder]bool
	// due has what ranking found to differ.
	due dueAlters

	rules *limits.Rules
	// held is what started jobs have taken of the limits. It is nil from a change of the rules until the next Update.
	held   limits.Amounts
	turns  turns
	offers offers

	// unconfirmed has the jobs whose latest write has yet to show in the log or a snapshot.
	unconfirmed map[*entry]bool
	// resting has the jobs that are left alone after a failure, and until when.
	resting  map[*entry]time.Time
	progress Progress
}

// New returns an empty plan.
func New(options Options) *Plan {
	return &Plan{
		priority:     options.Policy.Priority,
		owners:       options.Policy.Owners,
		depth:        options.Depth,
		accepts:      options.Accepts,
		ownerOf:      options.OwnerOf,
		mayUse:       options.MayUse,
		jobs:         map[string]*entry{},
		users:        map[string]*user{},
		sharing:      policy.NewSharing(options.Policy.Priority, nil, policy.Overspent{}),
		holders:      map[string]*holder{},
		stale:        map[*user]bool{},
		staleHolders: map[*holder]bool{},
		rules:        limits.NewRules(),
		turns:        newTurns(),
		unconfirmed:  map[*entry]bool{},
		resting:      map[*entry]time.Time{},
	}
}

// writesRungs is false when owner priority alone is in force.
func (p *Plan) writesRungs() bool { return p.priority.Policy != policy.NoPolicy }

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

// SetSharing takes in a change of who belongs where, or of who is over budget.
func (p *Plan) SetSharing(sharing *policy.Sharing) {
	if sharing == p.sharing {
		return
	}
	p.sharing = sharing
	for _, j := range p.jobs {
		if standing := sharing.StandingOf(j.Live); standing != j.Standing {
			j.Standing = standing
			j.wanted.owner = missing
			p.stale[p.users[j.User]] = true
		}
	}
	for _, u := range p.users {
		p.measure(u)
	}
}

// Review makes the plan anew, since users can join and leave groups.
func (p *Plan) Review() {
	for _, j := range p.jobs {
		j.wanted.owner = missing
	}
	p.markAllStale()
}

// Update takes in what has changed in the queue.
func (p *Plan) Update(queue *policy.Queue, change policy.Change, progress Progress) {
	if change.Reset {
		change = p.everything(queue)
	}
	for _, id := range change.Jobs {
		p.set(id, queue.Waiting[id])
	}
	rise := 0
	for _, name := range change.Users {
		rise += p.setUsage(name, queue.Users[name])
	}
	// A slot that the same update shows to be taken again was no chance for the job that is first now.
	if rise < 0 && !change.Reset {
		p.turns.slotCameFree = true
	}
	if len(change.Users) > 0 || p.held == nil {
		p.setHeld(p.rules.Held(queue.Users))
	}
	p.setRooms(queue.Freed)
	if !progress.Current.Equal(p.progress.Current) {
		p.confirm(progress)
	}
	p.progress = progress
}

// everything names all jobs and users that the plan or the queue has.
func (p *Plan) everything(queue *policy.Queue) policy.Change {
	ids := slices.Collect(maps.Keys(p.jobs))
	// In order, so that each goes to the end of its user's list.
	for _, j := range slices.SortedFunc(maps.Values(queue.Waiting), job.CompareOwnOrder) {
		ids = append(ids, j.ID)
	}
	names := slices.Collect(maps.Keys(p.users))
	names = slices.AppendSeq(names, maps.Keys(queue.Users))
	return policy.Change{Reset: true, Jobs: ids, Users: names}
}

// set takes in the news of one job, which is nil if the job waits no longer.
func (p *Plan) set(id string, news *job.Live) {
	known := p.jobs[id]
	if known != nil && known.Live == news {
		return
	}
	if news != nil && slices.Contains(p.priority.SkipQueues, news.Queue) {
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
	asksForOther := news.Account() != before.Account() || p.shapeOf(news) != j.shape
	if asksForOther || news.Waiting() != before.Waiting() {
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
	p.forgetIfIdle(p.users[j.User])
}
