// Package report sums job documents by the values of their fields.
package report

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/shortfall"
)

// none stands for the value of a field that a run lacks.
const none = "(none)"

// periodLayouts has the fields that a report derives from a run's end.
var periodLayouts = map[string]string{"end_day": time.DateOnly, "end_month": "2006-01"}

var runIDSeed = maphash.MakeSeed()

// Row is the runs that share a value for each field of Options.By.
type Row struct {
	Values []string
	Sum
}

// Report gathers runs.
type Report struct {
	Options
	Total Sum
	// Short is where the reader of the logs notes what they lack.
	Short shortfall.Shortfall
	rows  map[string]*Row
	// unpriced counts the runs without a cost, by the reason.
	unpriced map[string]int64
	// seen has a hash of each run's id, so that a repeat counts once, as it does in the index.
	seen map[uint64]bool
	// found says of each field that was asked for whether any run had it.
	found map[string]bool
}

// New returns an empty report.
func New(options Options) *Report {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	return &Report{
		Options:  options,
		rows:     map[string]*Row{},
		unpriced: map[string]int64{},
		seen:     map[uint64]bool{},
		found:    map[string]bool{},
	}
}

// Add counts a job document in some reports. It takes several, because decoding is most of the work.
func Add(data []byte, reports ...*Report) error {
	run, err := document.Decode(data)
	if err != nil {
		return fmt.Errorf("reading a job document: %w", err)
	}
	for _, r := range reports {
		r.add(run)
	}
	return nil
}

func (r *Report) add(run document.Fields) {
	id := maphash.String(runIDSeed, run.Text("run_id"))
	endSeconds, _ := run.Number("end") // without one, the run falls before any period
	end := time.Unix(int64(endSeconds), 0).In(r.Zone)
	if r.seen[id] || !r.covers(end) {
		return
	}
	r.seen[id] = true

	valuesOf := func(field string) []string {
		values := fieldValues(run, field, end)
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

	sum := sumOf(run)
	r.rowOf(group).add(sum)
	r.Total.add(sum)
	if sum.isUnpriced() {
		r.unpriced[run.Text("unpriced_reason")]++
	}
}

// fieldValues spells a field of the document, or a period.
func fieldValues(run document.Fields, field string, end time.Time) []string {
	if layout, isPeriod := periodLayouts[field]; isPeriod {
		return []string{end.Format(layout)}
	}
	return run.Values(strings.TrimSuffix(field, ".keyword")) // as dashboards spell it
}

func (r *Report) rowOf(group []string) *Row {
	key := fmt.Sprintf("%q", group) // a value may hold any separator
	row := r.rows[key]
	if row == nil {
		row = &Row{Values: group}
		r.rows[key] = row
	}
	return row
}

// Rows are the dearest first, or in order of time if the first field is a period.
func (r *Report) Rows() []*Row {
	_, byPeriod := periodLayouts[r.By[0]]
	return slices.SortedFunc(maps.Values(r.rows), func(a, b *Row) int {
		switch {
		case byPeriod && a.Values[0] != b.Values[0]:
			return strings.Compare(a.Values[0], b.Values[0])
		case a.Cost != b.Cost:
			return cmp.Compare(b.Cost, a.Cost)
		case a.CoreHours != b.CoreHours:
			return cmp.Compare(b.CoreHours, a.CoreHours)
		}
		return slices.Compare(a.Values, b.Values)
	})
}

// labelledRow is a row that is no group's, such as the total.
func (r *Report) labelledRow(label string, sum Sum) *Row {
	values := make([]string, len(r.By))
	values[0] = label
	return &Row{Values: values, Sum: sum}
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
