package policy

import (
	"cmp"
	"errors"
	"fmt"
)

// The scheduler keeps a formula's result in a 32-bit float, which holds whole numbers up to this.
const largestExact = 1 << 24

// Formula is the part of job_sort_formula that the configured policies need, such as
// "-jobs_running" or "10001*owner_priority - jobs_running". The highest result starts first.
func Formula(s Settings) (string, error) {
	switch {
	case s.Priority.Policy == NoPolicy && !s.HasOwners:
		return "", errors.New("priority.policy is none and no node class has owners, so there is nothing to sort by")
	case s.Priority.Policy == NoPolicy:
		return s.Owners.Resource, nil
	case !s.HasOwners:
		return "-" + s.Priority.Resource, nil
	}
	return combinedFormula(s.Priority, s.Owners)
}

// combinedFormula sorts by both the rung and the owner priority. The weight is the least with
// which the smallest step of the one that comes first outweighs the whole range of the other.
func combinedFormula(priority Priority, owners Owners) (string, error) {
	if owners.Member <= owners.Guest || owners.Member > largestExact {
		return "", fmt.Errorf("owners: member (%d) must be more than guest (%d), and both small, such as 100 and 10",
			owners.Member, owners.Guest)
	}
	var formula string
	var extreme int
	if owners.First {
		weight := Unranked/owners.smallestStep() + 1
		formula = fmt.Sprintf("%d*%s - %s", weight, owners.Resource, priority.Resource)
		extreme = weight * owners.Member
		if priority.OverBudget == Last {
			extreme = max(extreme, Unranked-weight*owners.BelowGuests(owners.Guest))
		}
	} else {
		weight := owners.Member + 1
		formula = fmt.Sprintf("%s - %d*%s", owners.Resource, weight, priority.Resource)
		extreme = weight * Unranked
	}
	if extreme > largestExact {
		return "", fmt.Errorf("owners: with member %d and guest %d the sort formula reaches %d, "+
			"and the scheduler rounds above %d; use values such as 100 and 10",
			owners.Member, owners.Guest, extreme, largestExact)
	}
	return formula, nil
}

// smallestStep is the least difference between two owner priorities. A job without one counts as 0.
func (o Owners) smallestStep() int {
	step := o.Member - o.Guest
	if o.Guest > 0 {
		step = min(step, o.Guest)
	}
	return step
}

// BelowGuests lowers the owner priority of a job that is over budget, so that even a member's goes behind any guest's.
func (o Owners) BelowGuests(value int) int { return value - (o.Member - o.Guest) - o.smallestStep() }

// Order makes the formula's comparison of two jobs from those by rung and by owner priority.
func (o Owners) Order(byRung, byOwner int) int {
	if o.First {
		return cmp.Or(byOwner, byRung)
	}
	return cmp.Or(byRung, byOwner)
}
