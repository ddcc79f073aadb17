package plan

import (
	"cmp"

	"github.com/qstream-hpc/qstream/internal/job"
)

// holder has a share: a user, or a group or the like. Its users take turns as holders do.
type holder struct {
	name   string
	stakes map[*user]*stake
	// best has the holder's job that each partition's scheduler would start first.
	best map[string]*entry
	// urgentRungs is how many rungs the holder's first jobs take.
	urgentRungs int

	// alters and heapIndex belong to dueAlters.
	alters    []Alter
	heapIndex int
}

// stake is one user's part in a holder. Those who share by project may have several.
type stake struct {
	held float64
	// Jobs that are over budget are on a ladder of their own, and so are not ahead of the others.
	withinBudget, overBudget track
	// onHold has the jobs that take no turn until they are released.
	onHold []*entry
}

// track is a stake's part of its user's line.
type track struct {
	steps []step
	// ahead is the size of their jobs together.
	ahead float64
}

// step is a job in a line.
type step struct {
	*entry
	section section
	// level is what the job's user will hold when its turn comes.
	level float64
	// tieBreak orders users who are level. It is the latest place among the user's jobs so far at
	// this level, so that jobs which add nothing to it keep their order too.
	tieBreak job.Submission
	// sharesRung marks a gathering job, which is not ahead of the next.
	sharesRung bool
}

// section is a stretch of a line.
type section int

const (
	keptSection section = iota
	frontSection
	backSection
)

// withdraw takes a user out of all holders.
func (p *Plan) withdraw(u *user) {
	for h := range u.stakes {
		delete(h.stakes, u)
		p.staleHolders[h] = true
		if len(h.stakes) == 0 {
			p.due.set(h, nil)
			delete(p.staleHolders, h)
			delete(p.holders, h.name)
		}
	}
	clear(u.stakes)
}

// divide hands a user's jobs, and what the user holds, to the holders that they count for.
func (p *Plan) divide(u *user, l *line) {
	p.withdraw(u)
	for name, held := range u.held {
		p.stakeOf(u, name).held = held
	}
	for _, j := range u.jobs {
		if j.Waiting() == 0 {
			s := p.stakeOf(u, j.Holder)
			s.onHold = append(s.onHold, j)
		}
	}
	kept := p.turns.keptOf(u)
	for _, j := range l.front {
		next := step{entry: j, section: frontSection, sharesRung: j == l.gathering}
		if j == kept {
			next.section = keptSection
		}
		p.stakeOf(u, j.Holder).add(next)
	}
	for _, j := range l.back {
		p.stakeOf(u, j.Holder).add(step{entry: j, section: backSection})
	}
}

func (p *Plan) stakeOf(u *user, name string) *stake {
	h := p.holders[name]
	if h == nil {
		h = &holder{name: name, stakes: map[*user]*stake{}}
		p.holders[name] = h
	}
	if u.stakes[h] == nil {
		u.stakes[h] = &stake{}
		h.stakes[u] = u.stakes[h]
		p.staleHolders[h] = true
	}
	return u.stakes[h]
}

func (s *stake) track(isOverBudget bool) *track {
	if isOverBudget {
		return &s.overBudget
	}
	return &s.withinBudget
}

func (s *stake) add(next step) {
	t := s.track(next.IsOverBudget)
	next.level = s.held + t.ahead
	next.tieBreak = next.Place()
	if len(t.steps) > 0 {
		last := &t.steps[len(t.steps)-1]
		if last.level == next.level && last.tieBreak.Compare(next.tieBreak) > 0 {
			next.tieBreak = last.tieBreak
		}
	}
	t.steps = append(t.steps, next)
	if !next.sharesRung {
		t.ahead += next.size
	}
}

func (h *holder) held() (sum float64) {
	for _, s := range h.stakes {
		sum += s.held
	}
	return sum
}

// line merges those of the holder's users: the next turn goes to the one who will then hold least.
func (h *holder) line(isOverBudget bool) []step {
	var lines [][]step
	for _, s := range h.stakes {
		if steps := s.track(isOverBudget).steps; len(steps) > 0 {
			lines = append(lines, steps)
		}
	}
	return mergeAll(lines)
}

// mergeAll goes by halves. Sorting would take several times as long, and a cycle may be waiting.
func mergeAll(lines [][]step) []step {
	switch len(lines) {
	case 0:
		return nil
	case 1:
		return lines[0]
	}
	a := mergeAll(lines[:len(lines)/2])
	b := mergeAll(lines[len(lines)/2:])
	merged := make([]step, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].isBefore(&a[0]) {
			a, b = b, a
		}
		merged = append(merged, a[0])
		a = a[1:]
	}
	return append(append(merged, a...), b...)
}

func (s *step) isBefore(other *step) bool {
	order := cmp.Or(cmp.Compare(s.section, other.section), cmp.Compare(s.level, other.level))
	if order == 0 {
		order = s.tieBreak.Compare(other.tieBreak)
	}
	return order < 0
}
