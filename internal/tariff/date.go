package tariff

import (
	"cmp"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Day and month before a slash are left out: their order cannot be told.
var (
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2.1.2006", "20060102",
		"2-Jan-2006", "2 Jan 2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006",
	}
	wallLayouts  = []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04"}
	zonedLayouts = []string{"T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04Z07:00"}
)

// Date is when a rate, a factor or a label begins to hold. The zero Date has always held.
//
// One without a zone is read on the clock of each run's own server. In UTC, the rate for December
// would reach into the last hours of November in America; in this host's zone, two hosts could disagree.
type Date struct {
	// at is in UTC, also if it has no zone.
	at      time.Time
	hasZone bool
}

// ParseDate reads a day, with or without a time.
func ParseDate(text string) (Date, error) {
	for _, day := range dayLayouts {
		if at, ok := parseWithAny(day, wallLayouts, text); ok {
			return Date{at: at}, nil
		}
		if at, ok := parseWithAny(day, zonedLayouts, text); ok {
			return Date{at: at, hasZone: true}, nil
		}
	}
	return Date{}, fmt.Errorf("%.40q is not a date that can be read in only one way; "+
		"write it as 2026-08-24 or 2026-08-24T14:00:00Z", text)
}

func parseWithAny(day string, clocks []string, text string) (time.Time, bool) {
	for _, clock := range clocks {
		if at, err := time.Parse(day+clock, text); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
}

// UTC takes a date without a zone for one in UTC.
func (d Date) UTC() time.Time { return d.at }

// In takes a date without a zone for one in the given zone.
func (d Date) In(zone *time.Location) time.Time {
	if d.hasZone {
		return d.at.In(zone)
	}
	return time.Date(d.at.Year(), d.at.Month(), d.at.Day(), d.at.Hour(), d.at.Minute(), d.at.Second(), 0, zone)
}

// Compare orders dates by UTC.
func (d Date) Compare(other Date) int { return d.at.Compare(other.at) }

// HoldsFor reports whether the date had come when a run started.
func (d Date) HoldsFor(run *job.Run) bool { return d.hasCome(startOf(run)) }

func startOf(run *job.Run) time.Time { return time.Unix(run.Start, 0).In(cmp.Or(run.Zone, time.UTC)) }

func (d Date) hasCome(when time.Time) bool {
	if d.at.IsZero() {
		return true
	}
	seconds := when.Unix()
	if !d.hasZone {
		_, offset := when.Zone()
		seconds += int64(offset)
	}
	return seconds >= d.at.Unix()
}

// String is empty for the zero Date.
func (d Date) String() string {
	switch {
	case d.at.IsZero():
		return ""
	case d.hasZone:
		return d.at.Format(time.RFC3339)
	case d.at.Equal(d.at.Truncate(24 * time.Hour)):
		return d.at.Format(time.DateOnly)
	}
	return d.at.Format("2006-01-02T15:04:05")
}
