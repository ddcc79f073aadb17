package report

import (
	"fmt"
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
