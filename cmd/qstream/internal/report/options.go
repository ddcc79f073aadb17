package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Options say which runs count, and how they are grouped.
type Options struct {
	By    []string
	Where []Filter
	// A run counts if From <= its end < To. A zero time is no bound.
	From, To time.Time
	// Zone is that of end_day and end_month. Nil is UTC.
	Zone *time.Location
}

func (o *Options) covers(end time.Time) bool {
	return !end.Before(o.From) && (o.To.IsZero() || end.Before(o.To))
}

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
	return Filter{Field: field, Value: strings.TrimSpace(value), Not: not}, nil
}

// matches reports whether the filter's value is among those of its field. It disregards Not.
func (f Filter) matches(values []string) bool {
	if len(values) == 0 {
		return f.Value == "" || f.Value == none
	}
	return slices.Contains(values, f.Value)
}

// passes takes several values for one field as alternatives.
//
// It asks for every filter's field even when the answer is already clear. Report.Unknown learns from
// the asking, and would otherwise overlook a misspelt field, or take one that exists for misspelt.
func passes(filters []Filter, valuesOf func(field string) []string) bool {
	excluded := false
	satisfied := map[string]bool{}
	for _, filter := range filters {
		matches := filter.matches(valuesOf(filter.Field))
		if filter.Not {
			excluded = excluded || matches
		} else {
			satisfied[filter.Field] = satisfied[filter.Field] || matches
		}
	}
	for _, isSatisfied := range satisfied {
		if !isSatisfied {
			return false
		}
	}
	return !excluded
}

var timeLayouts = []string{
	"2006-1", "2006-1-2",
	"2006-1-2T15:04", "2006-1-2T15:04:05",
	"2006-1-2 15:04", "2006-1-2 15:04:05",
	time.RFC3339,
}

// ParseTime reads the bound of a period. Without a zone of its own it is in the given one.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range timeLayouts {
		if when, err := time.ParseInLocation(layout, strings.TrimSpace(text), zone); err == nil {
			return when, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it as 2026-08, 2026-08-24 or 2026-08-24T14:00", text)
}
