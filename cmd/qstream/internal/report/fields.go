package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// periods are fields that a report derives from a run's end.
var periods = map[string]string{"end_day": time.DateOnly, "end_month": "2006-01"}

// fields is a job document, of which only what is asked for is decoded.
type fields map[string]json.RawMessage

func (d fields) number(name string) (float64, bool) {
	n, err := strconv.ParseFloat(string(d[name]), 64)
	return n, err == nil
}

// values spells a field: nothing if the run lacks it, and each item if it is a list.
func (d fields) values(name string, end time.Time) []string {
	if layout, ok := periods[name]; ok {
		return []string{end.Format(layout)}
	}
	name = strings.TrimSuffix(name, ".keyword") // as dashboards spell it
	if outer, inner, nested := strings.Cut(name, "."); nested {
		var object fields
		_ = json.Unmarshal(d[outer], &object) // anything but an object has no such member
		return object.values(inner, end)
	}
	var text string
	var list []string
	switch raw := d[name]; {
	case raw == nil:
		return nil
	case json.Unmarshal(raw, &text) == nil:
		return []string{text}
	case json.Unmarshal(raw, &list) == nil:
		return list
	default:
		return []string{string(raw)}
	}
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
	if field = strings.TrimSpace(field); !ok || field == "" {
		return Filter{}, fmt.Errorf("%q is neither FIELD=VALUE nor FIELD!=VALUE", text)
	}
	return Filter{field, strings.TrimSpace(value), not}, nil
}

// passes takes several values for one field as alternatives.
func passes(filters []Filter, valuesOf func(field string) []string) bool {
	wanted, excluded := map[string]bool{}, false
	for _, filter := range filters {
		values := valuesOf(filter.Field)
		matches := slices.Contains(values, filter.Value) || len(values) == 0 && (filter.Value == "" || filter.Value == none)
		if filter.Not {
			excluded = excluded || matches
		} else {
			wanted[filter.Field] = wanted[filter.Field] || matches
		}
	}
	for _, matches := range wanted {
		excluded = excluded || !matches
	}
	return !excluded
}

// ParseTime reads the bound of a period. Without a zone of its own it is in the given one.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{"2006-1", "2006-1-2", "2006-1-2T15:04", "2006-1-2T15:04:05", "2006-1-2 15:04", "2006-1-2 15:04:05", time.RFC3339} {
		if when, err := time.ParseInLocation(layout, strings.TrimSpace(text), zone); err == nil {
			return when, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it as 2026-08, 2026-08-24 or 2026-08-24T14:00", text)
}
