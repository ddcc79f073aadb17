// Package policy orders waiting jobs: the more somebody holds for their share, the later their waiting jobs start.
// By default that is each user, and what they hold is their number of running jobs.
//
// One count on all of a user's jobs fails when slots come free together, since the user with
// the fewest takes them all. So each job gets a rung: the number of jobs that its user will
// be running when its turn comes. The scheduler starts the lowest rung first.
//
// A start in turn therefore needs no alter: its user runs one job more, and each of that user's other
// jobs has one fewer ahead. It is ends, new jobs and starts out of turn that move the rungs.
//
// In general the holder may be a group or the like, and the measure a resource (sharing.go). A job's level is
// then what its holder will hold when its turn comes, and its rung is that level for the holder's share.
//
// This package has the rule. sinks/qalter/internal/plan applies it to a queue that keeps changing.
// Nothing here reads a clock, a file or the network.
package policy

import "math"

// The values that a job can have, from the first to start to the last. The sort formula has room for no more.
const (
	// Kept is that of a job whose turn has come and is being kept for it. It sorts before every rung.
	Kept = -1
	// Up to exactRange the rungs rise with the level. From there to topRung they rise with its logarithm,
	// so that even bytes have room, and levels that differ by 0.2% are still told apart.
	exactRange = 30_000
	topRung    = 49_900
	// KeptOverBudget is Kept among those who are over budget, whose rungs are higher by overBudget.
	KeptOverBudget = overBudget - 1
	overBudget     = 50_000
	// Unranked is the resource's default, and the value of a held job. It sorts after every rung.
	Unranked = 100_000
)

// largestLevel is more than any machine has of anything.
const largestLevel = 1 << 60

// Rung is the value for a queued job whose holder holds some amount, and has some queued ahead of it.
func (s *Sharing) Rung(standing Standing, held, ahead float64) int {
	level := held + ahead
	if s.priority.Policy == Count {
		level = held
	}
	if s.priority.IsDefault() {
		return min(int(level), Unranked-1)
	}
	rung := compress(level * s.stepOf(standing.Holder))
	if standing.IsOverBudget {
		rung += overBudget
	}
	return rung
}

func compress(level float64) int {
	if level <= exactRange {
		return int(math.Round(level))
	}
	part := math.Log(level/exactRange) / math.Log(largestLevel/exactRange)
	return exactRange + int(math.Ceil(min(part, 1)*(topRung-exactRange)))
}

// KeptValue is that of a job whose turn is being kept.
func (s Standing) KeptValue() int {
	if s.IsOverBudget {
		return KeptOverBudget
	}
	return Kept
}

// IsRung reports whether a value lies in the range of a standing's rungs.
func (s *Sharing) IsRung(standing Standing, value int) bool {
	switch {
	case value >= Unranked:
		return false
	case s.priority.IsDefault():
		return value >= 0
	case standing.IsOverBudget:
		return value >= overBudget
	}
	return 0 <= value && value < KeptOverBudget
}

// IsOverBudgetValue reports whether a job has been given a value for being over budget.
func (s *Sharing) IsOverBudgetValue(value int) bool {
	return s.HeedsBudgets() && KeptOverBudget <= value && value < Unranked
}
