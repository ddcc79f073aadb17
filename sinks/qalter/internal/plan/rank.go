package plan

import (
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/policy"
)

func (p *Plan) rankStale(now time.Time) {
	for u := range p.stale {
		delete(p.stale, u)
		p.prepare(u, now)
		l := p.lineUp(u)
		u.pools = l.headroom.Claimed
		u.first = slices.Clone(l.front[:min(len(l.front), exactRungs)])
		p.divide(u, l)
	}
	p.staleUserLeft = false
	for h := range p.staleHolders {
		delete(p.staleHolders, h)
		p.due.set(h, p.rank(h))
	}
}

// prepare settles what the order of a user's jobs depends on.
func (p *Plan) prepare(u *user, now time.Time) {
	for _, j := range u.jobs {
		p.askOwner(j)
		if j.keptByAnother && p.writesRungs() {
			j.keptByAnother = false
			p.resumeTurn(j, now)
		}
	}
}

func (p *Plan) askOwner(j *entry) {
	switch {
	case p.ownerOf == nil:
		j.wanted.owner = j.actual.owner
	case j.wanted.owner == missing:
		j.wanted.owner = p.ownerOf(j.Live)
		// The formula then sorts by this value first, so no rung could put the job last.
		if j.IsOverBudget && (p.owners.First || !p.writesRungs()) {
			j.wanted.owner = p.owners.BelowGuests(j.wanted.owner)
		}
	}
}

// differences gathers a holder's alters.
type differences struct{ urgent, later []Alter }

// rank gives a holder's jobs their values. It returns the differences: the urgent ones, then the others.
func (p *Plan) rank(h *holder) []Alter {
	within := p.ladderOf(h, false)
	urgentBelow := within.rungAt(p.depth)
	h.urgentRungs = max(urgentBelow-within.rungAt(0), p.depth)
	h.best = map[string]*entry{}

	var found differences
	for _, s := range h.stakes {
		for _, j := range s.onHold {
			wanted := p.valuesOfHeld(j)
			p.note(&found, j, wanted, p.isMisplaced(j, wanted, urgentBelow))
		}
	}
	p.rankLadder(h, within, &found)
	p.rankLadder(h, p.ladderOf(h, true), &found)
	return slices.Concat(found.urgent, found.later)
}

func (p *Plan) rankLadder(h *holder, l *ladder, found *differences) {
	urgentBelow := l.rungAt(p.depth)
	for s, at := range l.climb() {
		s.wanted.rung = s.actual.rung
		if p.writesRungs() {
			s.wanted.rung = l.valueOf(s, at)
		}
		wanted := s.wanted
		if s.section == keptSection {
			wanted.rung = s.KeptValue()
		}
		if p.offers.made[s.entry] { // which is too brief to bring the job a turn, so s.wanted stays
			wanted.owner = p.owners.Member
		}
		isFirst := at.jobs < p.depth && p.writesRungs()
		p.note(found, s.entry, wanted, isFirst || p.isMisplaced(s.entry, wanted, urgentBelow))

		// Where no rung moves, no turn needs keeping.
		if p.writesRungs() && s.section != backSection && !p.isResting(s.entry) && !p.turns.isStuck(s.entry) {
			p.keepFirst(h.best, s.entry)
		}
	}
}

func (p *Plan) note(found *differences, j *entry, wanted values, isUrgent bool) {
	if wanted == j.actual || p.isResting(j) {
		return
	}
	alter := p.alter(j, wanted)
	alter.Urgent = isUrgent
	if isUrgent {
		found.urgent = append(found.urgent, alter)
	} else {
		found.later = append(found.later, alter)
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

// isMisplaced reports whether a job that is not among its holder's first
// would start out of turn with the values that it has.
func (p *Plan) isMisplaced(j *entry, wanted values, urgentBelow int) bool {
	jumpsQueue := j.actual.rung != missing && j.actual.rung < min(wanted.rung, urgentBelow)
	changesSide := wanted.owner != j.actual.owner && max(wanted.owner, j.actual.owner) >= p.owners.Member
	isDemoted := j.IsOverBudget && wanted.owner < j.actual.owner
	return jumpsQueue || (changesSide || isDemoted) && j.Waiting() > 0
}
