package plan

import (
	"iter"

	"github.com/qstream-hpc/qstream/internal/policy"
)

// exactRungs is how many of a holder's first jobs are kept at exactly their rung. Each end shifts
// all of a holder's rungs, so the jobs behind these may drift, by more the further back they are.
const exactRungs = 16

// ladder is a holder's line, with what it takes to give its jobs their rungs, from the first to the last.
type ladder struct {
	sharing  *policy.Sharing
	standing policy.Standing
	// isLevel says that all jobs get the same value, as with the policy "count".
	isLevel bool
	held    float64
	steps   []step

	// firstDrifting is the rung of the first job that may drift.
	firstDrifting int
	// last is the job that got its value last, and floors has the latest value of each user.
	last   *step
	floors map[string]int
}

// ahead is what a job has before it in its holder's line.
type ahead struct {
	jobs int
	size float64
}

func (p *Plan) ladderOf(h *holder, isOverBudget bool) *ladder {
	l := &ladder{
		sharing:  p.sharing,
		standing: policy.Standing{Holder: h.name, IsOverBudget: isOverBudget},
		isLevel:  p.priority.Policy != policy.Ladder,
		held:     h.held(),
		steps:    h.line(isOverBudget),
		floors:   map[string]int{},
	}
	l.firstDrifting = l.rungAt(exactRungs)
	return l
}

func (l *ladder) climb() iter.Seq2[*step, ahead] {
	return func(yield func(*step, ahead) bool) {
		var at ahead
		for i := range l.steps {
			s := &l.steps[i]
			if !yield(s, at) {
				return
			}
			if !s.sharesRung {
				at.jobs++
				at.size += s.size
			}
		}
	}
}

// rungAt is that of the job with so many ahead. A shorter line is taken to go on with jobs like its last.
func (l *ladder) rungAt(jobs int) int {
	var reached ahead
	size := 1.0
	for s, at := range l.climb() {
		reached = at
		size = s.size
		if at.jobs == jobs {
			break
		}
	}
	return l.sharing.Rung(l.standing, l.held, reached.size+size*float64(jobs-reached.jobs))
}

// valueOf takes the jobs in their order.
func (l *ladder) valueOf(s *step, at ahead) int {
	value := l.sharing.Rung(l.standing, l.held, at.size)
	switch {
	case l.isLevel:
	case at.jobs < exactRungs:
		value = l.behindLast(s, value)
		l.firstDrifting = max(l.firstDrifting, value)
	default:
		value = l.drifted(s, at, value)
	}
	l.last = s
	l.floors[s.User] = value
	return value
}

// behindLast keeps the line's order where the job before adds nothing to the rung, as one without GPUs may.
// The scheduler takes equal values in the order of its list, which mostly does.
func (l *ladder) behindLast(s *step, rung int) int {
	if l.last == nil || rung > l.last.wanted.rung {
		return rung
	}
	value := l.last.wanted.rung
	if !l.last.sharesRung && s.Place().Compare(l.last.Place()) < 0 {
		value++
	}
	return min(value, policy.Unranked-1)
}

// drifted leaves a deep job's value alone if it is near its rung. No value is below
// that of the user's job before, so that the user's own order holds.
func (l *ladder) drifted(s *step, at ahead, rung int) int {
	floor := max(l.floors[s.User], l.firstDrifting)
	slack := max(rung-l.firstDrifting, at.jobs-exactRungs) / 2
	actual := s.actual.rung
	isNear := max(floor, rung-slack) <= actual && actual <= rung+slack
	if isNear && l.sharing.IsRung(l.standing, actual) {
		return actual
	}
	return max(rung, floor)
}
