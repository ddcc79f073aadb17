package statejson

import (
	"cmp"
	"slices"
	"time"
)

const valuesShown = 7

// spend is one period as a chart has it.
type spend struct {
	Period string `json:"period"`
	Step   int64  `json:"step"`
	// By is the dimension that divides the bars.
	By         string      `json:"by"`
	Total      sum         `json:"total"`
	Bars       []bar       `json:"bars"`
	Breakdowns []breakdown `json:"breakdowns"`
}

type bar struct {
	Start int64 `json:"start"`
	Total sum   `json:"total"`
	// Parts follow the top values of the dimension By.
	Parts []sum `json:"parts"`
}

// breakdown divides a whole period's spend among the values of one dimension.
type breakdown struct {
	Dimension string     `json:"dimension"`
	Top       []namedSum `json:"top"`
	Others    sum        `json:"others"`
	// Approximate says that some of Others may belong to the values in Top.
	Approximate bool `json:"approximate"`
}

type namedSum struct {
	Value string `json:"value"`
	Sum   sum    `json:"sum"`
}

// describe takes the week for a period that it does not know, and the first dimension for such a dimension.
func (s *spending) describe(periodName string, dimensions []string, by string, now time.Time) spend {
	chosen := slices.IndexFunc(periods[:], func(p period) bool { return p.name == periodName })
	if chosen < 0 {
		chosen = defaultPeriod
	}
	p := periods[chosen]
	divider := max(slices.Index(dimensions, by), 0)
	described := spend{Period: p.name, Step: int64(p.step.Seconds()), By: dimensions[divider]}

	empty := &bucket{tallies: make([]tally, len(dimensions))}
	buckets := make([]*bucket, p.bars)
	for i := range buckets {
		begins := p.start(now) + int64(i)*described.Step
		buckets[i] = cmp.Or(s[chosen][begins], empty)
		described.Total = described.Total.plus(buckets[i].total)
		described.Bars = append(described.Bars, bar{Start: begins, Total: buckets[i].total})
	}
	for dimension, name := range dimensions {
		described.Breakdowns = append(described.Breakdowns, breakDown(buckets, dimension, name))
	}
	for i, b := range buckets {
		for _, top := range described.Breakdowns[divider].Top {
			described.Bars[i].Parts = append(described.Bars[i].Parts, b.tallies[divider].values[top.Value])
		}
	}
	return described
}

func breakDown(buckets []*bucket, dimension int, name string) breakdown {
	whole := breakdown{Dimension: name}
	sums := map[string]sum{}
	for _, b := range buckets {
		whole.Others = whole.Others.plus(b.tallies[dimension].unnamed)
		for value, amount := range b.tallies[dimension].values {
			sums[value] = sums[value].plus(amount)
		}
	}
	whole.Approximate = whole.Others.Runs > 0
	for rank, value := range largestFirst(sums, compareSums) {
		if rank < valuesShown {
			whole.Top = append(whole.Top, namedSum{Value: value, Sum: sums[value]})
		} else {
			whole.Others = whole.Others.plus(sums[value])
		}
	}
	return whole
}
