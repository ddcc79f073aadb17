// Package report sums runs by the values of their documents' fields. [Report.Read] makes the runs from
// history, and [Add] takes documents that were stored.
package report

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/audit"
)

// Row is the runs that share a value for each field of Options.By.
type Row struct {
	Values []string
	Sum
	// isLabelled marks a row that is no group's, such as the total.
	isLabelled bool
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

	// The rest is for Read. Its lock is held to change anything in the report.
	lock   sync.Mutex
	tariff *tariff.Tariff
	audit  *audit.Audit
	now    time.Time
	// unlisted has the users, or whatever a label goes by, that its sheet lacks.
	unlisted   map[*tariff.Label]map[string]bool
	outlasting outlasting
	// instancesAtSiteRate counts the runs on instances that the rate for all runs has priced.
	instancesAtSiteRate int64
}

// New returns an empty report.
func New(options Options) *Report {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	options.Currency = cmp.Or(options.Currency, job.USD)
	r := &Report{
		Options:  options,
		rows:     map[string]*Row{},
		unpriced: map[string]int64{},
		unlisted: map[*tariff.Label]map[string]bool{},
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
	end, _ := run.Number("end") // without one, the run falls before any period
	fields := r.fieldsOf(run, int64(end))
	r.look(fields)
	if !r.Span().Has(int64(end)) || !passes(r.Where, fields) {
		return
	}
	sum := sumOf(run)
	r.rowOf(r.groupOf(fields)).add(&sum)
	r.Total.add(&sum)
	if sum.isUnpriced() {
		r.unpriced[run.Text("unpriced_reason")]++
	}
}

// look takes every run, whether it counts or not.
func (r *Report) look(run fields) {
	r.hasReadRun = true
	for _, search := range r.bySearches {
		search.look(run)
	}
	for _, search := range r.whereSearches {
		search.look(run)
	}
}

func (o *Options) groupOf(run fields) []string {
	group := make([]string, len(o.By))
	for i, field := range o.By {
		// A run across classes is one row's, or the rows would not add up to the total.
		group[i] = cmp.Or(strings.Join(run.values(field), "+"), none)
	}
	return group
}

// rowOf keeps none of the group's strings.
func (r *Report) rowOf(group []string) *Row {
	key := make([]byte, 0, 128)
	for _, value := range group {
		key = binary.AppendUvarint(key, uint64(len(value))) // a value may hold any separator
		key = append(key, value...)
	}
	row := r.rows[string(key)]
	if row == nil {
		row = &Row{}
		for _, value := range group {
			row.Values = append(row.Values, strings.Clone(value))
		}
		r.rows[string(key)] = row
	}
	return row
}

// Rows are the dearest first, or in order of time if the first field is a period.
func (r *Report) Rows() []*Row {
	return slices.SortedFunc(maps.Values(r.rows), func(a, b *Row) int {
		return cmp.Or(
			r.comparePeriods(a.Values, b.Values),
			cmp.Compare(b.Cost(), a.Cost()),
			cmp.Compare(b.CoreHours(), a.CoreHours()),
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

func (r *Report) labelledRow(label string, sum Sum) *Row {
	values := make([]string, len(r.By))
	values[0] = label
	return &Row{Values: values, Sum: sum, isLabelled: true}
}
