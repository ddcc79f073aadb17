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

// fieldSearch looks for a run that has a field, and until then for the nearest name.
type fieldSearch struct {
	name nearest.Search
	// isDocumentsOwn says that the name is rightly spelt, whatever the runs have.
	isDocumentsOwn bool
	found          bool
}

func searchField(name string) *fieldSearch {
	_, isOwn := document.Lookup(plainName(name))
	isOwn = isOwn || document.IsAddition(shortestName(name))
	return &fieldSearch{name: nearest.Search{Wanted: name}, isDocumentsOwn: isOwn}
}

func (s *fieldSearch) look(run fields) {
	s.found = s.found || len(run.values(s.name.Wanted)) > 0
	if !s.isSound() {
		s.name.Offer(run.names()...)
	}
}

func (s *fieldSearch) isSound() bool { return s.found || s.isDocumentsOwn }

func (s *fieldSearch) complaint() string {
	const format = "No run has a field %q; qstream convert --to jobs shows the fields.%s"
	return fmt.Sprintf(format, s.name.Wanted, hint(s.name))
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
	if filter.isOn("outcome") { // one is no misspelling even where no run has had it
		s.found = slices.Contains(job.Outcomes, filter.Value)
		s.value.Offer(job.Outcomes...)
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

func (s *filterSearch) isSound() bool {
	// FIELD!= only asks that runs have the field, and all of them may.
	asksForField := s.filter.Not && s.filter.isForAbsence()
	return s.field.isSound() && (s.found || asksForField)
}

func (s *filterSearch) complaint() string {
	if !s.field.found {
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
