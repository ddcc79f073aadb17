package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Sharing says whom a job counts for, how much it counts, and what rung follows. It never changes.
type Sharing struct {
	priority Priority
	roster   *Roster
	// asNamed is the roster without its members.
	asNamed   Roster
	overspent Overspent
	// steps has the rungs that one unit of the measure costs, for each holder who has a share.
	// Its keys are in lower case.
	steps       map[string]float64
	defaultStep float64
}

// Standing is all that decides which ladder a job is on.
type Standing struct {
	// Holder is the user, or the group or the like, whose share the job uses.
	Holder       string
	IsOverBudget bool
}

// NewSharing takes nil for a roster without sheets.
func NewSharing(priority Priority, roster *Roster, overspent Overspent) *Sharing {
	priority.Measure = cmp.Or(priority.Measure, Jobs)
	priority.Among = cmp.Or(priority.Among, User)
	s := &Sharing{priority: priority, roster: cmp.Or(roster, &Roster{}), steps: map[string]float64{}}
	s.asNamed = Roster{Labels: s.roster.Labels, At: s.roster.At}
	if priority.OverBudget == Last {
		s.overspent = overspent
	}
	s.defaultStep = commonMultiple(priority.Shares)
	for holder, share := range priority.Shares {
		s.steps[strings.ToLower(holder)] = s.defaultStep / share
	}
	return s
}

// With returns the sharing for a roster and a list of who is over budget. That is s itself if they are its own.
func (s *Sharing) With(roster *Roster, overspent Overspent) *Sharing {
	sameOverspent := s.priority.OverBudget != Last || overspent.Equal(s.overspent)
	if roster == s.roster && sameOverspent {
		return s
	}
	return NewSharing(s.priority, roster, overspent)
}

// commonMultiple is the least number that each share divides, the default of 1 among them. Rungs are whole
// numbers, and with that as the step of a share of 1, none is rounded. Where it would be large, and so use
// the rungs up, a smaller one does that gives even the largest share several rungs to a unit.
func commonMultiple(shares map[string]float64) float64 {
	const (
		leastRungsPerUnit = 16
		thousandths       = 1 / SmallestShare
	)
	largest := 1.0
	for _, share := range shares {
		largest = max(largest, share)
	}
	limit := leastRungsPerUnit * largest
	multiple := int64(thousandths)
	for _, share := range shares {
		whole := int64(math.Round(share * thousandths))
		factor := whole / greatestDivisor(multiple, whole)
		if float64(multiple)*float64(factor) > limit*thousandths {
			return limit
		}
		multiple *= factor
	}
	return float64(multiple) / thousandths
}

func greatestDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// HeedsBudgets reports whether those who are over budget go last.
func (s *Sharing) HeedsBudgets() bool { return s.priority.OverBudget == Last }

// Check says why those who are over budget do not go last, though they should.
func (s *Sharing) Check() error {
	if len(s.overspent.Values) > 0 && !s.roster.Knows(s.overspent.Field) {
		return errors.New(WhyNoDemotion(s.overspent.Field))
	}
	return nil
}

// CheckMeasure finds a measure that may be misspelt: jobs wait, and no job asks for it or holds it.
func (s *Sharing) CheckMeasure(queue *Queue) error {
	for _, j := range queue.Waiting {
		if s.SizeOf(j) > 0 {
			return nil
		}
	}
	for _, usage := range queue.Users {
		if len(s.HeldBy(usage)) > 0 {
			return nil
		}
	}
	if len(queue.Waiting) == 0 {
		return nil
	}
	return fmt.Errorf("no job asks for an amount of %s; check priority.measure", s.priority.Measure)
}

// StandingOf judges a job.
func (s *Sharing) StandingOf(j *job.Live) Standing {
	standing := Standing{Holder: s.holderOf(j.User, j.Account())}
	_, standing.IsOverBudget = s.OverspentBy(j)
	return standing
}

// OverspentBy returns the project, or whatever the budgets go by, for which a job goes last.
// That may be the one that it takes its turn for, or the one that it names and that pays.
func (s *Sharing) OverspentBy(j *job.Live) (payer string, isOverBudget bool) {
	if len(s.overspent.Values) == 0 {
		return "", false
	}
	for _, roster := range [...]*Roster{s.roster, &s.asNamed} {
		if payer, isKnown := roster.ValueOf(s.overspent.Field, j.User, j.Account()); isKnown && s.overspent.Has(payer) {
			return payer, true
		}
	}
	return "", false
}

func (s *Sharing) holderOf(user string, account job.Account) string {
	holder, _ := s.roster.ValueOf(s.priority.Among, user, account)
	if s.priority.Among == Project || s.priority.Among == Account {
		return strings.ToLower(holder) // or each way to type it would have the whole share
	}
	return holder
}

// Among is the field or label that names the holders.
func (s *Sharing) Among() string { return s.priority.Among }

// Measure is Jobs, or the name of a resource.
func (s *Sharing) Measure() string { return s.priority.Measure }

// SizeOf is what a waiting job will add to its holder's level. An array counts as one subjob.
func (s *Sharing) SizeOf(j *job.Live) float64 {
	if s.priority.Measure == Jobs {
		return 1
	}
	size, _ := j.Resources.Get(s.priority.Measure)
	if amount := (job.Amount{Name: s.priority.Measure, Value: size}); size < 0 || !amount.IsPossible() {
		return 0 // as usage will count it
	}
	return size
}

// HeldBy divides what a user's started jobs hold among the holders that they count for. It leaves zeros out.
func (s *Sharing) HeldBy(usage job.Usage) map[string]float64 {
	held := map[string]float64{}
	if s.priority.countsUsersJobs() {
		if usage.Running > 0 {
			held[usage.User] = float64(usage.Running)
		}
		return held
	}
	for _, holding := range usage.Holdings {
		if amount := s.amountOf(holding); amount > 0 {
			held[s.holderOf(usage.User, holding.Account)] += amount
		}
	}
	return held
}

func (s *Sharing) amountOf(holding job.Holding) float64 {
	if s.priority.Measure == Jobs {
		return float64(holding.Running)
	}
	requested, _ := holding.Resources.Get(s.priority.Measure)
	spare, _ := holding.Spare.Get(s.priority.Measure)
	return requested + spare
}

// Share is a holder's.
func (s *Sharing) Share(holder string) float64 { return s.defaultStep / s.stepOf(holder) }

func (s *Sharing) stepOf(holder string) float64 {
	if len(s.steps) == 0 {
		return s.defaultStep
	}
	return cmp.Or(s.steps[strings.ToLower(holder)], s.defaultStep)
}
