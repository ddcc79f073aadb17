package plan

import "github.com/qstream-hpc/qstream/internal/policy/limits"

// line is a user's queued jobs in the order of their turns: the user's own order, except that
// jobs which cannot start go behind those which can.
//
// Whatever the order, a user has one job on each rung. So no choice of requests wins extra turns,
// and neither does a job that is wrongly taken for blocked.
type line struct {
	front, back []*entry
	// gathering is the exception. It stays at its place in front, so that its turn can come,
	// and since the limits say that it does not fit, the job behind it has the same rung.
	gathering *entry

	headroom *limits.Headroom
	// tried has the stuck shapes of which a job is in front. That one finds out when they can start again.
	tried map[shape]bool
}

func (p *Plan) lineUp(u *user) *line {
	l := &line{headroom: limits.NewHeadroom(p.held), tried: map[shape]bool{}}
	kept := p.turns.keptOf(u)
	if kept != nil {
		l.headroom.Claim(kept.demands)
		l.front = append(l.front, kept)
	}
	// Those that are over budget start last, so they must not claim what is left of a limit first.
	for _, isOverBudget := range [...]bool{false, true} {
		for _, j := range u.jobs {
			if j.IsOverBudget == isOverBudget && j != kept && p.takesTurn(j) {
				p.addToLine(l, j)
			}
		}
	}
	return l
}

func (p *Plan) takesTurn(j *entry) bool {
	return j.Waiting() > 0 && (j.keepsRung || !p.isResting(j))
}

func (p *Plan) addToLine(l *line, j *entry) {
	standing := limits.Blocked
	if !p.rules.Queues[j.Queue].Stopped && !l.tried[j.shape] {
		standing = l.headroom.Claim(j.demands)
	}
	switch {
	case standing == limits.Ready:
		l.front = append(l.front, j)
	case standing == limits.Gathering && l.gathering == nil:
		l.front = append(l.front, j)
		l.gathering = j
	default:
		l.back = append(l.back, j)
		return
	}
	if p.turns.isStuck(j) {
		l.tried[j.shape] = true
	}
}
