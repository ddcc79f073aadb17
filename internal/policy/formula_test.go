package policy

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheFormulaWeighsTheConfiguredPolicies(t *testing.T) {
	cfg := defaults()
	expect := func(want string) {
		t.Helper()
		formula, err := Formula(cfg)
		testenv.Contains(t, fmt.Sprint(formula, "|", err), want)
	}
	expect("-jobs_running|")
	cfg.Priority.Policy = NoPolicy
	expect("nothing to sort by")
	cfg.HasOwners = true
	expect("owner_priority|")
	cfg.Priority.Policy = Ladder
	expect("10001*owner_priority - jobs_running|") // the step from 0 to 10 outweighs 100,000 rungs
	cfg.Owners.First = false
	expect("owner_priority - 101*jobs_running|")
	cfg.Owners.Member = 1000
	expect("the scheduler rounds")
	cfg.Owners.Guest = 1000
	expect("must be more than guest")
}

func defaults() Settings {
	return Settings{
		Priority: Priority{Policy: Ladder, Resource: "jobs_running"},
		Owners:   Owners{Resource: "owner_priority", Member: 100, Guest: 10, First: true},
	}
}
