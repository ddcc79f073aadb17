// Package report sums job documents by the values of their fields.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"
)

// none stands for the value of a field that a run lacks.
const none = "(none)"

// Options say which runs count, and how they are grouped.
type Options struct {
	By    []string
	Where []Filter
	// A run counts if From <= its end < To. A zero time is no bound.
	From, To time.Time
	// Zone is that of end_day and end_month. Nil is UTC.
	Zone *time.Location
}

// Sum is the figures of some runs.
type Sum struct {
	Jobs, Unpriced  int64
	CoreHours, Cost float64
	// waits counts the runs whose wait is known.
	waited float64
	waits  int64
}

func (s *Sum) add(other Sum) {
	*s = Sum{s.Jobs + other.Jobs, s.Unpriced + other.Unpriced, s.CoreHours + other.CoreHours, s.Cost + other.Cost, s.waited + other.waited, s.waits + other.waits}
}

// meanWait is in seconds.
func (s *Sum) meanWait() float64 { return s.waited / float64(max(s.waits, 1)) }

// Row is the runs that share a value for each field of Options.By.
type Row struct {
	Values []string
	Sum
}

// Report gathers runs.
type Report struct {
	Options
	Total    Sum
	rows     map[string]*Row
	unpriced map[string]int64
	// seen has a hash of each run's id, so that a repeat counts once, as it does in the index.
	seen  map[uint64]bool
	found map[string]bool
}

var seed = maphash.MakeSeed()

// New returns an empty report.
func New(options Options) *Report {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	return &Report{Options: options, rows: map[string]*Row{}, unpriced: map[string]int64{}, seen: map[uint64]bool{}, found: map[string]bool{}}
}

// Add counts a job document in some reports.
func Add(document []byte, reports ...*Report) error {
	var d fields
	if err := json.Unmarshal(document, &d); err != nil {
		return fmt.Errorf("reading a job document: %w", err)
	}
	for _, r := range reports {
		r.add(d)
	}
	return nil
}

func (r *Report) add(d fields) {
	id := maphash.Bytes(seed, d["run_id"])
	seconds, _ := d.number("end")
	end := time.Unix(int64(seconds), 0).In(r.Zone)
	if r.seen[id] || end.Before(r.From) || !r.To.IsZero() && !end.Before(r.To) {
		return
	}
	r.seen[id] = true
	valuesOf := func(field string) []string {
		values := d.values(field, end)
		r.found[field] = r.found[field] || len(values) > 0
		return values
	}
	group := make([]string, len(r.By))
	for i, field := range r.By {
		// A run across classes is one row's, or the rows would not add up to the total.
		group[i] = cmp.Or(strings.Join(valuesOf(field), "+"), none)
	}
	if !passes(r.Where, valuesOf) {
		return
	}

	run := Sum{Jobs: 1}
	var known bool
	run.CoreHours, _ = d.number("core_hours")
	if run.waited, known = d.number("wait_seconds"); known {
		run.waits = 1
	}
	if run.Cost, known = d.number("cost"); !known {
		run.Unpriced = 1
		r.unpriced[strings.Join(d.values("unpriced_reason", end), "")]++
	}
	key := fmt.Sprintf("%q", group)
	if r.rows[key] == nil {
		r.rows[key] = &Row{Values: group}
	}
	r.rows[key].add(run)
	r.Total.add(run)
}

// Rows are the dearest first, or in order of time if the first field is a period.
func (r *Report) Rows() []*Row {
	return slices.SortedFunc(maps.Values(r.rows), func(a, b *Row) int {
		if _, isPeriod := periods[r.By[0]]; isPeriod && a.Values[0] != b.Values[0] {
			return strings.Compare(a.Values[0], b.Values[0])
		}
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.CoreHours, a.CoreHours), slices.Compare(a.Values, b.Values))
	})
}

// Unknown lists the fields that were asked for and that no run in the period has. They may be misspelt.
func (r *Report) Unknown() (names []string) {
	for name, found := range r.found {
		if !found {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
