package policy

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func rungOf(priority Priority, holder string, held, ahead float64) int {
	return NewSharing(priority, nil, Overspent{}).Rung(Standing{Holder: holder}, held, ahead)
}

func TestARungCountsTheJobsAheadOnlyOnTheLadder(t *testing.T) {
	testenv.Equal(t, "on the ladder", rungOf(Priority{Policy: Ladder}, "ada", 4, 2), 6)
	testenv.Equal(t, "as a plain count", rungOf(Priority{Policy: Count}, "ada", 4, 2), 4)
	testenv.Equal(t, "a large one", rungOf(Priority{Policy: Ladder}, "ada", 70_000, 0), 70_000)
	testenv.Equal(t, "before unranked jobs", rungOf(Priority{Policy: Ladder}, "ada", 200_000, 0), 99_999)
}

func TestAUnitCostsAWholeNumberOfRungsForEachShare(t *testing.T) {
	for _, c := range []struct {
		shares map[string]float64
		want   string
	}{
		{map[string]float64{"A": 3}, "1 3 3"},
		{map[string]float64{"a": 60, "b": 40}, "2 3 120"},
		{map[string]float64{"a": 1.5, "b": 0.25}, "2 12 3"},
		{map[string]float64{"a": 997, "b": 991}, "16 16 15952"}, // their multiple would leave no rung for the others
	} {
		priority := Priority{Shares: c.shares}
		got := fmt.Sprint(rungOf(priority, "a", 1, 0), rungOf(priority, "b", 1, 0), rungOf(priority, "other", 1, 0))
		testenv.Equal(t, fmt.Sprint(c.shares), got, c.want)
	}
}

func TestAnyAmountOfMemoryHasARungBeforeThoseOverBudget(t *testing.T) {
	s := NewSharing(Priority{Measure: "mem", OverBudget: Last}, nil, Overspent{})
	before := -1
	for level := 1000.0; level < 1<<60; level *= 1.002 {
		rung := s.Rung(Standing{}, level, 0)
		over := s.Rung(Standing{IsOverBudget: true}, level, 0)
		if rung <= before || rung >= KeptOverBudget || over <= KeptOverBudget || over >= Unranked {
			t.Fatalf("%g bytes have rung %d, or %d over budget, after %d", level, rung, over, before)
		}
		before = rung
	}
}
