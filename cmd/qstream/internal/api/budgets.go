package api

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/schemas"
)

type budgetsAnswer struct {
	Budgets []schemas.Budget `json:"budgets"`
	Doubts  []string         `json:"doubts"`
	paging
}

// budgets lists those of which most is used first.
func (s *server) budgets(r *request) (any, error) {
	period, err := r.choice("period", "all", "present")
	if err != nil {
		return nil, err
	}
	all := s.clusters.Balances(r.now)
	answer := budgetsAnswer{Doubts: []string{}}
	switch {
	case !s.HasBudgets:
		answer.Doubts = append(answer.Doubts, "This server has no budgets.file.")
	case len(all) == 0:
		answer.Doubts = append(answer.Doubts, "No processor has lately published a balance.")
	}
	value := r.query.Get("value")
	all = slices.DeleteFunc(all, func(b schemas.Budget) bool {
		return value != "" && !strings.EqualFold(value, b.Value) || period == "present" && !includes(&b, r.now)
	})
	slices.SortFunc(all, func(a, b schemas.Budget) int {
		return cmp.Or(cmp.Compare(usedPart(&b), usedPart(&a)), cmp.Compare(a.Value, b.Value),
			a.From.Compare(b.From), a.To.Compare(b.To))
	})
	answer.Budgets, answer.paging = pageOf(all, r.paging)
	return answer, nil
}

func includes(b *schemas.Budget, now time.Time) bool {
	return !now.Before(b.From) && (b.To.IsZero() || now.Before(b.To))
}

func usedPart(b *schemas.Budget) float64 {
	if b.Amount == 0 {
		return math.Inf(1)
	}
	return (b.Spent + b.Accruing) / b.Amount
}
