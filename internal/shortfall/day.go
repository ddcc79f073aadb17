package shortfall

import (
	"fmt"
	"strings"
	"time"
)

const (
	secondsADay = 24 * 60 * 60
	// A server that is idle at weekends leaves fifty ranges a year.
	rangesShown = 20
)

// Day is a date, as the number of days since 1 January 1970.
type Day int64

// DayOf is the date of a time in that time's zone.
func DayOf(t time.Time) Day {
	_, offset := t.Zone()
	return Day((t.Unix() + int64(offset)) / secondsADay)
}

// Format spells the day as [time.Time.Format] does.
func (d Day) Format(layout string) string {
	return time.Unix(int64(d)*secondsADay, 0).UTC().Format(layout)
}

func (d Day) String() string { return d.Format(time.DateOnly) }

// Range includes its First and its Last day.
type Range struct{ First, Last Day }

func (r Range) contains(day Day) bool { return r.First <= day && day <= r.Last }

func (r Range) String() string {
	if r.First == r.Last {
		return r.First.String()
	}
	return fmt.Sprintf("%s to %s", r.First, r.Last)
}

// Ranges are in order, and do not overlap.
type Ranges []Range

// String gives the number of days, and then the first ranges: 4 (2026-08-03, 2026-08-10 to 2026-08-12).
func (ranges Ranges) String() string {
	var days int64
	var texts []string
	for _, r := range ranges {
		days += int64(r.Last-r.First) + 1
		texts = append(texts, r.String())
	}
	if len(texts) > rangesShown {
		texts = append(texts[:rangesShown], fmt.Sprintf("and more until %s", ranges[len(ranges)-1].Last))
	}
	return fmt.Sprintf("%d (%s)", days, strings.Join(texts, ", "))
}
