package job

import (
	"cmp"
	"strings"
)

// Amount is a quantity of a resource, as a count or in bytes.
type Amount struct {
	Name  string  `json:"n"`
	Value float64 `json:"v"`
}

// Compare orders amounts by name, then value.
func (a Amount) Compare(b Amount) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value))
}

// IsPossible is false for far more than the largest machine has. One such amount would swamp every sum.
func (a Amount) IsPossible() bool {
	const mostProcessors, mostBytes = 1e8, 1 << 60
	switch a.Name {
	case "ncpus", "ngpus", "nodect":
		return a.Value < mostProcessors
	}
	return a.Value < mostBytes
}

// Amounts is a list and not a map, which would double the memory of a live job.
type Amounts []Amount

// Get returns the amount of a resource, and whether there is one.
func (a Amounts) Get(name string) (float64, bool) {
	for _, amount := range a {
		if amount.Name == name {
			return amount.Value, true
		}
	}
	return 0, false
}

// Add increases the amount of a resource, which it lists if need be.
func (a *Amounts) Add(name string, value float64) {
	for i := range *a {
		if (*a)[i].Name == name {
			(*a)[i].Value += value
			return
		}
	}
	*a = append(*a, Amount{name, value})
}
