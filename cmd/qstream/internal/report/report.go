// Package report sums job documents by the values of their fields.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/shortfall"
)

// Row is the runs that share a value for each field of Options.By.
type Row struct {
	Values []string
	Sum
}

// Report gathers runs.
type Report struct {
	Options
	Total Sum
	// Short is where the reader of the logs notes what they lack. [Report.Shortfall] adds the rest.
	Short shortfall.Shortfall
	rows  map[string]*Row
	// unpriced counts the runs without a cost, by the reason.
	unpriced map[string]int64
	// hasReadRun and the searches go by all runs, whether they count or not.
	hasReadRun    bool
	bySearches    []*fieldSearch
	whereSearches []*filterSearch
}

// New returns an empty report.
func New(options Options) *Report {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	r := &Report{
		Options:  options,
		rows:     map[string]*Row{},
		unpriced: map[string]int64{},
	}
	for _, field := range options.By {
		r.bySearches = append(r.bySearches, searchField(field))
	}
	for _, filter := range options.Where {
		r.whereSearches = append(r.whereSearches, searchFilter(filter))
	}
	return r
}

// Add counts a run's final document in some reports. It takes several, because decoding is most of the work.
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
	fields := fieldsOf(run, r.Zone)
	r.hasReadRun = true
	for _, search := range r.bySearches {
		search.look(fields)
	}
	for _, search := range r.whereSearches {
		search.look(fields)
	}

	if !r.covers(fields.end) || !passes(r.Where, fields) {
		return
	}
	group := make([]string, len(r.By))
	for i, field := range r.By {
		// A run across classes is one row's, or the rows would not add up to the total.
		group[i] = cmp.Or(strings.Join(fields.values(field), "+"), none)
	}
	sum := sumOf(run)
	r.rowOf(group).add(sum)
	r.Total.add(sum)
	if sum.isUnpriced() {
		r.unpriced[run.Text("unpriced_reason")]++
	}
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
	return slices.SortedFunc(maps.Values(r.rows), func(a, b *Row) int {
		return cmp.Or(
			r.comparePeriods(a.Values, b.Values),
			cmp.Compare(b.Cost, a.Cost),
			cmp.Compare(b.CoreHours, a.CoreHours),
			slices.Compare(a.Values, b.Values),
		)
	})
}

// comparePeriods orders two groups by time if the first field is a period, and otherwise not at all.
func (r *Report) comparePeriods(a, b []string) int {
	if _, isPeriod := periodLayouts[r.By[0]]; !isPeriod {
		return 0
	}
	return strings.Compare(a[0], b[0])
}

// labelledRow is a row that is no group's, such as the total.
func (r *Report) labelledRow(label string, sum Sum) *Row {
	values := make([]string, len(r.By))
	values[0] = label
	return &Row{Values: values, Sum: sum}
}
