package policy

import (
	"fmt"
)

// The scheduler keeps a formula's result in a 32-bit float, which holds whole numbers up to this.
const largestExact = 1 << 24

// Formula is the part of job_sort_formula that the configured policies need, such as
// "-jobs_running" or "10001*owner_priority - jobs_running". The highest result starts first.
func Formula(s Settings) (string, error) {
	rung, owner := s.Priority.Resource, s.Owners.Resource
	owned := s.HasOwners
	switch {
	case s.Priority.Policy == NoPolicy && !owned:
		return "", fmt.Errorf("priority.policy is none and no node class has owners, so there is nothing to sort by")
	case s.Priority.Policy == NoPolicy:
		return owner, nil
	case !owned:
		return "-" + rung, nil
	}

	member, guest := s.Owners.Member, s.Owners.Guest
	if member <= guest || member > largestExact {
		return "", fmt.Errorf("owners: member (%d) must be more than guest (%d), and both small, such as 100 and 10", member, guest)
	}
	// Each weight is the least with which the smallest step of one policy outweighs the whole range
	// of the other. A job without an owner priority counts as 0.
	step := member - guest
	if guest > 0 {
		step = min(step, guest)
	}
	weight := Unranked/step + 1
	formula, extreme := fmt.Sprintf("%d*%s - %s", weight, owner, rung), weight*member
	if !s.Owners.First {
		weight = member + 1
		formula, extreme = fmt.Sprintf("%s - %d*%s", owner, weight, rung), weight*Unranked
	}
	if extreme > largestExact {
		return "", fmt.Errorf("owners: with member %d and guest %d the sort formula reaches %d, and the scheduler rounds above %d; use values such as 100 and 10",
			member, guest, extreme, largestExact)
	}
	return formula, nil
}
