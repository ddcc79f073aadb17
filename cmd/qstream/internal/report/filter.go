package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Filter keeps the runs in which a field has a value, or with Not, those in which it has not.
type Filter struct {
	Field, Value string
	Not          bool
}

// ParseFilter reads field=value or field!=value.
func ParseFilter(text string) (Filter, error) {
	field, value, ok := strings.Cut(text, "=")
	field, not := strings.CutSuffix(strings.TrimSpace(field), "!")
	field = strings.TrimSpace(field)
	if !ok || field == "" {
		return Filter{}, fmt.Errorf("%q is neither FIELD=VALUE nor FIELD!=VALUE", text)
	}
	filter := Filter{Field: field, Value: strings.TrimSpace(value), Not: not}
	if filter.isOn("job_id") {
		filter.Value = job.ShortID(filter.Value)
	}
	return filter, nil
}

func (f Filter) isOn(field string) bool { return shortestName(f.Field) == field }

// isForAbsence reports whether the filter's value is that of a run without the field.
func (f Filter) isForAbsence() bool { return f.Value == "" || f.Value == none }

// matches reports whether the filter's value is among those of its field. It disregards Not.
func (f Filter) matches(values []string) bool {
	switch {
	case len(values) == 0, values[0] == none:
		return f.isForAbsence()
	case f.isOn("job_id"):
		return namesJob(f.Value, values[0])
	}
	return slices.Contains(values, f.Value)
}

// namesJob takes 17[] for all of an array's subjobs, since the parent has no run.
func namesJob(wanted, id string) bool {
	wanted = withBrackets(wanted)
	id = withBrackets(id)
	parent, isSubjob := job.ParentOf(id)
	return id == wanted || isSubjob && parent == wanted
}

// withBrackets spells Torque's subjob 17-3 as 17[3].
func withBrackets(id string) string {
	if number, index, isSubjob := strings.Cut(id, "-"); isSubjob {
		return number + "[" + index + "]"
	}
	return id
}

// passes takes several values for one field as alternatives.
func passes(filters []Filter, run fields) bool {
	satisfied := map[string]bool{}
	for _, filter := range filters {
		matches := filter.matches(run.values(filter.Field))
		field := shortestName(filter.Field)
		switch {
		case !filter.Not:
			satisfied[field] = satisfied[field] || matches
		case matches:
			return false
		}
	}
	for _, isSatisfied := range satisfied {
		if !isSatisfied {
			return false
		}
	}
	return true
}
