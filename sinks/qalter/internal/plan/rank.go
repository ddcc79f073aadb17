package plan

import (
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/policy"
)

// exactRungs is how many of a user's first jobs are kept at exactly their rung. Each end shifts
// all of a user's rungs, so the jobs behind these may drift, by more the further back they are.
const exactRungs = 16

func (p *Plan) rankStale(now time.Time) {
	for u := range p.stale {
		delete(p.stale, u)
		p.due.set(u, p.rank(u, now))
	}
	p.staleUserLeft = false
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
		if j.keptByAnother && p.writesRungs() {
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
		note(j, wanted, ahead < p.depth && p.writesRungs())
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
	if p.writesRungs() && j.actual.rung != missing {
		held.rung = policy.Unranked
	}
	return held
}

// rungOf leaves a deep job's value alone if it is near its rung. No value is below floor,
// that of the job before, so that the order of the line holds.
func (p *Plan) rungOf(j *entry, running, ahead, floor int) int {
	actual := j.actual.rung
	if !p.writesRungs() {
		return actual
	}
	rung := policy.Rung(p.priority.Policy, running, ahead)
	if p.priority.Policy != policy.Ladder || ahead < exactRungs {
		return rung
	}
	slack := (ahead - exactRungs) / 2
	if actual != policy.Unranked && actual >= max(floor, rung-slack) && actual <= rung+slack {
		return actual
	}
	return max(rung, floor)
}

// isMisplaced reports whether a job that is not among its user's first
// would start out of turn with the values that it has.
func (p *Plan) isMisplaced(u *user, j *entry, wanted values) bool {
	urgentBelow := policy.Rung(p.priority.Policy, u.running, p.depth)
	jumpsQueue := j.actual.rung != missing && j.actual.rung < min(wanted.rung, urgentBelow)
	changesSide := wanted.owner != j.actual.owner && max(wanted.owner, j.actual.owner) >= p.owners.Member
	return jumpsQueue || changesSide && j.Waiting() > 0
}

func (p *Plan) bestOf(l *line) map[string]*entry {
	if !p.writesRungs() {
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
