package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// exactRungs is how many of a user's first jobs are kept at exactly their rung. Each end shifts
// all of a user's rungs, so the jobs behind these may drift, by more the further back they are.
const exactRungs = 16

// Alter is a difference to write.
type Alter struct {
	ID       string
	Settings []pbs.Setting
	// Urgent alters decide who starts next. The others only matter if the jobs before them cannot start.
	Urgent bool

	job    *entry
	values values
	// rank is the better of the job's old and new rung: how soon the scheduler could get it wrong.
	rank int
}

// Next returns the alter that matters most, and the number that are due in all.
func (p *Plan) Next(now time.Time) (next Alter, due int) {
	p.endRests(now)
	isTurnDue := p.ageTurns(now)
	if isTurnDue || len(p.stale) > 0 || p.turns.slotCameFree {
		p.rankStale(now)
		p.advanceTurns(now)
		p.rankStale(now)
	}
	for _, alters := range p.alters {
		if due == 0 || alters[0].before(&next) {
			next = alters[0]
		}
		due += len(alters)
	}
	return next, due
}

func (a *Alter) before(other *Alter) bool {
	if a.Urgent != other.Urgent {
		return a.Urgent
	}
	return cmp.Or(cmp.Compare(a.rank, other.rank), a.job.Place().Compare(other.job.Place())) < 0
}

// Overtakes reports whether an alter moves a job from far back to among the users' first ones.
// The cycle that the job's arrival started may then have passed it by, and an alter starts none.
func (p *Plan) Overtakes(alter Alter) bool {
	was, becomes := alter.job.actual, alter.values
	if !alter.Urgent || alter.job.Waiting() == 0 {
		return false
	}
	if becomes.owner > was.owner && becomes.owner == p.cfg.Owners.Member {
		return true
	}
	// Each end moves a user's jobs up a little, and has started a cycle of its own.
	rise := was.rung - becomes.rung
	if rise <= 0 || rise <= p.depth && !alter.job.reordered {
		return false
	}
	for _, u := range p.users {
		for _, j := range u.best {
			if becomes.rung <= j.wanted.rung {
				return true
			}
		}
	}
	return false
}

func (p *Plan) rankStale(now time.Time) {
	for u := range p.stale {
		delete(p.stale, u)
		p.alters[u] = p.rank(u, now)
		if len(p.alters[u]) == 0 {
			delete(p.alters, u)
		}
	}
}

// rank gives a user's jobs their values. It returns the differences: the urgent ones, then the others.
func (p *Plan) rank(u *user, now time.Time) []Alter {
	var urgent, later []Alter
	note := func(j *entry, wanted values, isFirst bool) {
		if wanted == j.actual || p.isResting(j) {
			return
		}
		alter := p.alter(j, wanted)
		alter.Urgent = isFirst || p.isMisplaced(u, j, wanted)
		if alter.Urgent {
			urgent = append(urgent, alter)
		} else {
			later = append(later, alter)
		}
	}

	for _, j := range u.jobs {
		p.askOwner(j)
		if j.keptByAnother && p.cfg.Priority.Policy != policy.NoPolicy {
			j.keptByAnother = false
			p.resumeTurn(j, now)
		}
		if j.Waiting() == 0 {
			note(j, p.valuesOfHeld(j), false)
		}
	}
	l := p.lineUp(u)
	kept := p.turns.keptOf(u)
	ahead, floor := 0, 0
	for _, j := range l.jobs() {
		j.wanted.rung = p.rungOf(j, u.running, ahead, floor)
		wanted := j.wanted
		if j == kept {
			wanted.rung = policy.Kept
		}
		note(j, wanted, ahead < p.depth && p.cfg.Priority.Policy != policy.NoPolicy)
		floor = j.wanted.rung
		if j != l.gathering {
			ahead++
		}
	}
	u.pools = l.headroom.Claimed
	u.best = p.bestOf(l)
	return slices.Concat(urgent, later)
}

func (p *Plan) askOwner(j *entry) {
	switch {
	case p.ownerOf == nil:
		j.wanted.owner = j.actual.owner
	case j.wanted.owner == missing:
		j.wanted.owner = p.ownerOf(j.Live)
	}
}

// valuesOfHeld puts a held job last. Its release is not logged, and an old rung would then jump the queue.
func (p *Plan) valuesOfHeld(j *entry) values {
	held := values{rung: j.actual.rung, owner: j.wanted.owner}
	if p.cfg.Priority.Policy != policy.NoPolicy && j.actual.rung != missing {
		held.rung = policy.Unranked
	}
	return held
}

// rungOf leaves a deep job's value alone if it is near its rung. No value is below floor,
// that of the job before, so that the order of the line holds.
func (p *Plan) rungOf(j *entry, running, ahead, floor int) int {
	kind, actual := p.cfg.Priority.Policy, j.actual.rung
	if kind == policy.NoPolicy {
		return actual
	}
	rung := policy.Rung(kind, running, ahead)
	if kind != policy.Ladder || ahead < exactRungs {
		return rung
	}
	slack := (ahead - exactRungs) / 2
	if actual != policy.Unranked && actual >= max(floor, rung-slack) && actual <= rung+slack {
		return actual
	}
	return max(rung, floor)
}

// isMisplaced reports whether a job that is not among its user's first would start out of turn with the values that it has.
func (p *Plan) isMisplaced(u *user, j *entry, wanted values) bool {
	urgentBelow := policy.Rung(p.cfg.Priority.Policy, u.running, p.depth)
	jumpsQueue := j.actual.rung != missing && j.actual.rung < min(wanted.rung, urgentBelow)
	changesSide := wanted.owner != j.actual.owner && max(wanted.owner, j.actual.owner) >= p.cfg.Owners.Member
	return jumpsQueue || changesSide && j.Waiting() > 0
}

func (p *Plan) bestOf(l *line) map[string]*entry {
	if p.cfg.Priority.Policy == policy.NoPolicy {
		return nil // no rung moves, so no turn needs keeping
	}
	best := map[string]*entry{}
	for _, j := range l.front {
		if !p.isResting(j) && !p.turns.isStuck(j) {
			p.keepFirst(best, j)
		}
	}
	return best
}

func (p *Plan) alter(j *entry, wanted values) Alter {
	alter := Alter{ID: j.ID, job: j, values: wanted, rank: wanted.rung}
	if wanted.rung != j.actual.rung {
		alter.Settings = append(alter.Settings, pbs.Setting{Resource: p.cfg.Priority.Resource, Value: wanted.rung})
	}
	if wanted.owner != j.actual.owner {
		alter.Settings = append(alter.Settings, pbs.Setting{Resource: p.cfg.Owners.Resource, Value: wanted.owner})
	}
	if j.actual.rung != missing {
		alter.rank = min(alter.rank, j.actual.rung)
	}
	return alter
}
