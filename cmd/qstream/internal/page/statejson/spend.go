package statejson

import (
	"cmp"
	"maps"
	"time"
)

const (
	// valuesKept is how many values of a dimension a bar is sure to keep by name.
	valuesKept = 200
	// clockSkew is how far ahead of ours a controller's clock may be, for its runs to be counted.
	clockSkew = time.Hour
	day       = 24 * time.Hour
)

// period is a span of time that the route can show, as a row of bars. The last bar holds the present.
type period struct {
	name string
	step time.Duration
	bars int
}

var periods = [...]period{
	{name: "day", step: time.Hour, bars: 24},
	{name: "week", step: 6 * time.Hour, bars: 28},
	{name: "month", step: day, bars: 30},
	{name: "year", step: 7 * day, bars: 52},
}

// defaultPeriod is the week's place in periods.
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

func sumOf(r run) sum {
	if r.Cost == nil {
		return sum{CoreHours: r.CoreHours, Runs: 1, Unpriced: 1}
	}
	return sum{Cost: *r.Cost, CoreHours: r.CoreHours, Runs: 1}
}

func (s sum) negated() sum {
	return sum{Cost: -s.Cost, CoreHours: -s.CoreHours, Runs: -s.Runs, Unpriced: -s.Unpriced}
}

func (s sum) plus(other sum) sum {
	if s.Runs+other.Runs == 0 {
		return sum{} // without what rounding has left over
	}
	return sum{
		Cost:      s.Cost + other.Cost,
		CoreHours: s.CoreHours + other.CoreHours,
		Runs:      s.Runs + other.Runs,
		Unpriced:  s.Unpriced + other.Unpriced,
	}
}

// compareSums falls back on core-hours, which are all that a site without prices has.
func compareSums(a, b sum) int {
	return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.CoreHours, b.CoreHours))
}

// tally divides a sum among the values of one dimension.
//
// With twice valuesKept values it moves the cheaper half to unnamed, so its size does not depend on the number
// of users, and the total stays exact. To move one value at a time would cost a sort for each new user.
type tally struct {
	values  map[string]sum
	unnamed sum
}

func (t *tally) add(value string, amount sum) {
	if t.values == nil {
		t.values = map[string]sum{}
	}
	switch total := t.values[value].plus(amount); {
	case total.Runs < 0: // the run that is taken back has been moved
		t.unnamed = t.unnamed.plus(amount)
	case total.Runs == 0:
		delete(t.values, value)
	default:
		t.values[value] = total
	}
	if len(t.values) > 2*valuesKept {
		for _, cheap := range largestFirst(t.values, compareSums)[valuesKept:] {
			t.unnamed = t.unnamed.plus(t.values[cheap])
			delete(t.values, cheap)
		}
	}
}

// bucket has the runs that ended during one bar.
type bucket struct {
	total   sum
	tallies []tally // one for each dimension
}

// spending holds each period's buckets, by the time at which they begin.
type spending [len(periods)]map[int64]*bucket

// add counts an amount where a run belongs. A negated one takes the run back.
func (s *spending) add(r run, amount sum, now time.Time) {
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
			// A new bar has begun, so an old one may have left the period.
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
