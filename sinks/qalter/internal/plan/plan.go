// Package plan compares the values that waiting jobs should have with those
// that they have, and says which to write next. It makes no call to PBS.
package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// missing is the value of a resource that a job does not carry.
const missing = -1 << 31

// values are a job's rung and owner priority.
type values struct{ rung, owner int }

type job struct {
	*wire.Job
	// logged is what the log or a snapshot last said. actual differs while a write of ours has yet to show there.
	logged, actual values
	written        time.Time
	echoed         bool
	// wantedOwner is missing until the owner policy has been asked.
	wantedOwner int
	// failures counts the alters that have failed in a row. keepsRung says that the job still takes a turn while it rests.
	failures  int
	keepsRung bool
}

type user struct {
	running int
	// jobs are in order of submission.
	jobs []*job
}

// Plan is one source's waiting jobs. It belongs to one goroutine.
type Plan struct {
	cfg *config.Config
	// depth is how many of each user's first jobs are urgent.
	depth int
	// accepts leaves out jobs whose ids must not reach PBS. ownerOf is nil without owner priority.
	accepts func(id string) bool
	ownerOf func(*wire.Job) int

	jobs        map[string]*job
	users       map[string]*user
	unconfirmed map[*job]bool
	resting     map[*job]time.Time
	current     time.Time
	stale       map[*user]bool
	alters      map[*user][]Alter
}

// New returns an empty plan.
func New(cfg *config.Config, depth int, accepts func(id string) bool, ownerOf func(*wire.Job) int) *Plan {
	return &Plan{
		cfg: cfg, depth: depth, accepts: accepts, ownerOf: ownerOf,
		jobs: map[string]*job{}, users: map[string]*user{}, unconfirmed: map[*job]bool{},
		resting: map[*job]time.Time{}, stale: map[*user]bool{}, alters: map[*user][]Alter{},
	}
}

// Update takes in what has changed in the view.
func (p *Plan) Update(view *queueview.View, change queueview.Change) {
	if change.Reset {
		change.Jobs = slices.Collect(maps.Keys(p.jobs))
		// In order, so that each goes to the end of its user's list.
		for _, job := range slices.SortedFunc(maps.Values(view.Waiting), wire.CompareSubmission) {
			change.Jobs = append(change.Jobs, job.ID)
		}
		change.Users = slices.AppendSeq(slices.Collect(maps.Keys(p.users)), maps.Keys(view.Users))
	}
	for _, id := range change.Jobs {
		p.set(id, view.Waiting[id])
	}
	for _, name := range change.Users {
		if u := p.user(name); u.running != view.Users[name].Running {
			u.running, p.stale[u] = view.Users[name].Running, true
		}
	}
	if !view.Current.Equal(p.current) {
		p.current = view.Current
		p.confirm(view)
	}
}

func (p *Plan) user(name string) *user {
	if p.users[name] == nil {
		p.users[name] = &user{}
	}
	return p.users[name]
}

func (p *Plan) set(id string, news *wire.Job) {
	known := p.jobs[id]
	if known != nil && known.Job == news {
		return
	}
	if news != nil && (slices.Contains(p.cfg.Priority.SkipQueues, news.Queue) || known == nil && !p.accepts(id)) {
		news = nil
	}
	if known != nil && (news == nil || news.User != known.User || news.Created != known.Created) {
		p.remove(known)
		known = nil
	}
	if news == nil {
		return
	}
	u, logged := p.user(news.User), values{carried(news, p.cfg.Priority.Resource), carried(news, p.cfg.Owners.Resource)}
	if known == nil {
		p.jobs[id] = &job{Job: news, logged: logged, actual: logged, wantedOwner: missing}
		u.jobs, p.stale[u] = slices.Insert(u.jobs, u.place(news), p.jobs[id]), true
		return
	}
	if news.Waiting() != known.Waiting() || news.Queue != known.Queue || news.Select != known.Select {
		known.wantedOwner, p.stale[u] = missing, true
		delete(p.resting, known)
	}
	known.Job, known.echoed, known.logged = news, known.echoed || logged != known.logged, logged
	if !p.unconfirmed[known] {
		p.believeLog(known)
	}
}

func carried(job *wire.Job, resource string) int {
	if value, ok := job.Resources.Get(resource); ok {
		return int(min(max(value, missing+1), 1<<31-1))
	}
	return missing
}

func (u *user) place(of *wire.Job) int {
	i, _ := slices.BinarySearchFunc(u.jobs, of, func(j *job, of *wire.Job) int { return wire.CompareSubmission(j.Job, of) })
	return i
}

func (p *Plan) remove(j *job) {
	u := p.users[j.User]
	i := u.place(j.Job)
	u.jobs, p.stale[u] = slices.Delete(u.jobs, i, i+1), true
	delete(p.jobs, j.ID)
	delete(p.resting, j)
	delete(p.unconfirmed, j)
}

// confirm goes back to the server's word on a job once that word is newer than our write.
// Time alone does not tell, since older servers log no alters.
func (p *Plan) confirm(view *queueview.View) {
	for j := range p.unconfirmed {
		if j.echoed && view.Current.After(j.written) || view.Snapshot.After(j.written) {
			delete(p.unconfirmed, j)
			p.believeLog(j)
		}
	}
}

func (p *Plan) believeLog(j *job) {
	if j.actual != j.logged {
		j.actual, p.stale[p.users[j.User]] = j.logged, true
	}
}

// Review makes the plan anew, since users can join and leave groups.
func (p *Plan) Review() {
	for _, j := range p.jobs {
		j.wantedOwner = missing
	}
	for _, u := range p.users {
		p.stale[u] = true
	}
}

// IsResting reports whether some job is left alone after a failure.
func (p *Plan) IsResting() bool { return len(p.resting) > 0 }

// Contested reports whether more than one user has a job that could start.
func (p *Plan) Contested() bool {
	waiting := 0
	for _, u := range p.users {
		if slices.ContainsFunc(u.jobs, func(j *job) bool { return j.Waiting() > 0 }) {
			waiting++
		}
	}
	return waiting > 1
}

// restAfter is how long a job is left alone after some failures in a row. News of the job ends the rest sooner.
func restAfter(result pbs.Result, failures int) time.Duration {
	switch result {
	case pbs.Started:
		return time.Minute
	// The cause of these is unlikely to be the job, but if it is, the others must get their turn.
	case pbs.NotAllowed, pbs.NoResource:
		return 6 * time.Second << min(failures-1, 4)
	case pbs.Unreachable:
		return 3 * time.Second * time.Duration(min(failures-1, 1))
	default:
		return 10 * time.Minute
	}
}

// Done records the result of the alter that Next gave.
func (p *Plan) Done(alter Alter, result pbs.Result, now time.Time) {
	j, u := alter.job, p.users[alter.job.User]
	if j.failures++; result != pbs.Altered {
		p.resting[j], j.keepsRung, p.stale[u] = now.Add(restAfter(result, j.failures)), result != pbs.Gone && result != pbs.Refused, true
		return
	}
	j.failures = 0
	j.actual, j.written, j.echoed, p.unconfirmed[j] = alter.values, now, false, true
	if p.alters[u] = p.alters[u][1:]; len(p.alters[u]) == 0 {
		delete(p.alters, u)
	}
}
