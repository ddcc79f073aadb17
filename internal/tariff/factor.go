package tariff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Factor multiplies the cost of the runs that meet all its conditions.
type Factor struct {
	Cluster string  `key:"cluster"`
	Queue   string  `key:"queue"`
	Project string  `key:"project"`
	Outcome string  `key:"outcome"`
	From    Date    `key:"effective_from"`
	Factor  float64 `key:"factor"`
	// Labels has the other keys, each of which is the name of a label.
	Labels map[string]string
	// HasFactor tells a factor of 0 from none.
	HasFactor bool

	// conditions and item are worked out once, for a tariff's own copy.
	conditions Conditions
	item       job.Item
}

// Conditions are in a fixed order. Factors that have the same ones follow each other in time.
func (f *Factor) Conditions() Conditions {
	conditions := Conditions{}.with("cluster", f.Cluster).with("queue", f.Queue).with("project", f.Project)
	for _, label := range slices.Sorted(maps.Keys(f.Labels)) {
		conditions = conditions.with(label, f.Labels[label])
	}
	return conditions.with("outcome", f.Outcome)
}

func (f *Factor) String() string { return "the factor for " + f.Conditions().String() + since(f.From) }

// Item names the factor's line in a bill.
func (f *Factor) Item() job.Item { return f.item }

// FieldOf returns a run's value of a field that a condition can name.
func FieldOf(run *job.Run, labels job.Attrs, field string) string {
	switch field {
	case "cluster":
		return run.Source.Cluster
	case "queue":
		return run.Queue
	case "outcome":
		return string(run.Outcome)
	case "project":
		return run.Attrs.Get(field)
	}
	return labels.Get(field)
}

func (f *Factor) matches(run *job.Run, labels job.Attrs) bool {
	for _, condition := range f.conditions {
		if FieldOf(run, labels, condition.Field) != condition.Value {
			return false
		}
	}
	return f.From.HoldsFor(run)
}

// inOrder puts the factors for an outcome last, since only the end of a run tells whether they apply.
// Of those with the same conditions, the newest comes first.
func inOrder(factors []Factor) []Factor {
	factors = slices.Clone(factors)
	for i := range factors {
		factor := &factors[i]
		factor.conditions = factor.Conditions()
		factor.item = job.FactorItem(factor.conditions.String())
	}
	slices.SortFunc(factors, func(a, b Factor) int {
		return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.item, b.item), b.From.Compare(a.From))
	})
	return factors
}

// FactorsOf returns those that apply to a run with some labels, in the order in which they do.
func (t *Tariff) FactorsOf(run *job.Run, labels job.Attrs) (applied []*Factor) {
	for i := range t.Factors {
		factor := &t.Factors[i]
		isSuperseded := len(applied) > 0 && applied[len(applied)-1].item == factor.item
		if !isSuperseded && factor.matches(run, labels) {
			applied = append(applied, factor)
		}
	}
	return applied
}
