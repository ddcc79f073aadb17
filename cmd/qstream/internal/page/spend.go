package page

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// A bar keeps up to twice this many values of a dimension. Beyond that it forgets the names of the cheapest.
	valuesKept = 200
	// valuesShown is also the number of colours in the style sheet.
	valuesShown = 7
	// clockSkew is how far ahead of ours a controller's clock may be, for its runs to be counted.
	clockSkew = time.Hour
	day       = 24 * time.Hour
)

// period is a span of time that the page can show, as a row of bars. The last bar holds the present.
type period struct {
	name string
	step time.Duration
	bars int
}

var periods = [...]period{{"day", time.Hour, 24}, {"week", 6 * time.Hour, 28}, {"month", day, 30}, {"year", 7 * day, 52}}

const defaultPeriod = 1

// start is where the first bar begins. Truncate makes days begin at midnight UTC, and weeks on Monday.
func (p period) start(now time.Time) int64 {
	return now.Truncate(p.step).Add(-time.Duration(p.bars-1) * p.step).Unix()
}

type sum struct {
	Cost      float64 `json:"cost"`
	CoreHours float64 `json:"coreHours"`
	Runs      int64   `json:"runs"`
	Unpriced  int64   `json:"unpriced"`
}

func (s sum) plus(other sum) sum {
	return sum{s.Cost + other.Cost, s.CoreHours + other.CoreHours, s.Runs + other.Runs, s.Unpriced + other.Unpriced}
}

// compareSums falls back on core-hours, which are all that a site without prices has.
func compareSums(a, b sum) int {
	return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.CoreHours, b.CoreHours))
}

// tally divides a sum among the values of one dimension.
type tally struct {
	values  map[string]sum
	unnamed sum
}

func (t *tally) add(value string, amount sum) {
	if t.values == nil {
		t.values = map[string]sum{}
	}
	t.values[value] = t.values[value].plus(amount)
	if len(t.values) > 2*valuesKept {
		for _, cheap := range largestFirst(t.values, compareSums)[valuesKept:] {
			t.unnamed = t.unnamed.plus(t.values[cheap])
			delete(t.values, cheap)
		}
	}
}

type bucket struct {
	total   sum
	tallies []tally // one for each dimension
}

// spending holds each period's buckets, by the time at which they begin.
type spending [len(periods)]map[int64]*bucket

func (s *spending) add(r run, now time.Time) {
	amount := sum{CoreHours: r.CoreHours, Runs: 1, Unpriced: 1}
	if r.Cost != nil {
		amount.Cost, amount.Unpriced = *r.Cost, 0
	}
	for i, p := range periods {
		oldest := p.start(now)
		if r.End < oldest || r.End > now.Add(clockSkew).Unix() {
			continue
		}
		if s[i] == nil {
			s[i] = map[int64]*bucket{}
		}
		begins := time.Unix(r.End, 0).Truncate(p.step).Unix()
		b := s[i][begins]
		if b == nil {
			maps.DeleteFunc(s[i], func(begins int64, _ *bucket) bool { return begins < oldest })
			b = &bucket{tallies: make([]tally, len(r.values))}
			s[i][begins] = b
		}
		b.total = b.total.plus(amount)
		for dimension, value := range r.values {
			b.tallies[dimension].add(value, amount)
		}
	}
}

// spend is one period as the browser draws it.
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

type breakdown struct {
	Dimension string  `json:"dimension"`
	Top       []share `json:"top"`
	Others    sum     `json:"others"`
	// Approximate says that some of Others may belong to the values in Top.
	Approximate bool `json:"approximate"`
}

type share struct {
	Value string `json:"value"`
	Sum   sum    `json:"sum"`
}

func (s *spending) describe(periodName string, dimensions []string, by string, now time.Time) spend {
	chosen := slices.IndexFunc(periods[:], func(p period) bool { return p.name == periodName })
	if chosen < 0 {
		chosen = defaultPeriod
	}
	p, divider := periods[chosen], max(slices.Index(dimensions, by), 0)
	described := spend{Period: p.name, Step: int64(p.step.Seconds()), By: dimensions[divider]}

	buckets := make([]*bucket, p.bars)
	for i := range buckets {
		begins := p.start(now) + int64(i)*described.Step
		buckets[i] = cmp.Or(s[chosen][begins], &bucket{tallies: make([]tally, len(dimensions))})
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
			whole.Top = append(whole.Top, share{value, sums[value]})
		} else {
			whole.Others = whole.Others.plus(sums[value])
		}
	}
	return whole
}
