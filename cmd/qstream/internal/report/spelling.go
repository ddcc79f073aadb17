package report

import (
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/lib/nearest"
)

// A misspelt filter drops runs that should count, or keeps those that should not, and the total looks as
// good as any. So each field and value that was asked for is looked for in all runs, in the period or not.

// outcomes are no misspelling even where no run has had one.
var outcomes = []string{
	string(job.Completed), string(job.Failed), string(job.Deleted), string(job.Requeued), string(job.Lost),
}

// fieldSearch looks for a run that has a field, and until then for the nearest name.
type fieldSearch struct {
	nearest.Search
	found bool
}

func searchField(name string) *fieldSearch { return &fieldSearch{Search: nearest.Search{Wanted: name}} }

func (s *fieldSearch) look(run fields) {
	s.found = s.found || len(run.values(s.Wanted)) > 0
	if !s.found && !s.isDocumentsOwn() {
		s.Offer(run.names()...)
	}
}

// isDocumentsOwn reports whether the name is rightly spelt, whatever the runs have.
func (s *fieldSearch) isDocumentsOwn() bool {
	_, isOwn := document.Lookup(plainName(s.Wanted))
	return isOwn
}

func (s *fieldSearch) complaint() string {
	return fmt.Sprintf("No run has a field %q; qstream convert --to jobs shows the fields.%s", s.Wanted, hint(s.Search))
}

// filterSearch looks for a run that has a filter's value, and until then for the nearest value.
type filterSearch struct {
	filter Filter
	field  *fieldSearch
	value  nearest.Search
	found  bool
}

func searchFilter(filter Filter) *filterSearch {
	s := &filterSearch{filter: filter, field: searchField(filter.Field), value: nearest.Search{Wanted: filter.Value}}
	if filter.isOn("outcome") {
		s.field.found = true
		s.found = slices.Contains(outcomes, filter.Value)
		s.value.Offer(outcomes...)
	}
	return s
}

func (s *filterSearch) look(run fields) {
	s.field.look(run)
	if s.found {
		return
	}
	values := run.values(s.filter.Field)
	s.found = s.filter.matches(values)
	s.value.Offer(values...)
}

// complaint is empty if the filter is sound.
func (s *filterSearch) complaint() string {
	isField := s.field.found || s.field.isDocumentsOwn()
	// FIELD!= only asks that runs have the field, and all of them may.
	isValue := s.found || s.filter.Not && s.filter.isForAbsence()
	switch {
	case isField && isValue:
		return ""
	case !s.field.found:
		return s.field.complaint()
	}
	return fmt.Sprintf("No run has the value %q in %q.%s", s.filter.Value, s.filter.Field, hint(s.value))
}

func hint(search nearest.Search) string {
	if search.Nearest == "" {
		return ""
	}
	return fmt.Sprintf(" The nearest is %.100q.", search.Nearest)
}
