package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// periodLayouts has the fields that a report derives from a run's end, or with Split from the time that it used.
var periodLayouts = map[string]string{"end_day": time.DateOnly, "end_month": "2006-01"}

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

// ParseMonth returns the beginning of a month such as 2026-11, and that of the next.
func ParseMonth(text string, zone *time.Location) (from, to time.Time, err error) {
	month, err := time.Parse("2006-1", strings.TrimSpace(text))
	if err != nil {
		return from, to, fmt.Errorf("%q is not a month; write it as 2026-11", text)
	}
	span := MonthOf(time.Date(month.Year(), month.Month(), 15, 12, 0, 0, 0, zone))
	return time.Unix(span.From, 0).In(zone), time.Unix(span.To, 0).In(zone), nil
}

// DayOf is the day of a time, in its zone.
func DayOf(t time.Time) job.Span {
	year, month, day := t.Date()
	return job.Span{From: midnight(year, month, day, t.Location()), To: midnight(year, month, day+1, t.Location())}
}

// MonthOf is as DayOf.
func MonthOf(t time.Time) job.Span {
	year, month, _ := t.Date()
	return job.Span{From: midnight(year, month, 1, t.Location()), To: midnight(year, month+1, 1, t.Location())}
}

// midnight is the first second of a day. Where clocks skip from 0:00 to 1:00, time.Date may give 23:00 instead.
func midnight(year int, month time.Month, day int, zone *time.Location) int64 {
	first := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if first.Hour() == 23 {
		_, first = first.ZoneBounds()
	}
	return first.Unix()
}

// Span is the report's period.
func (o *Options) Span() job.Span {
	period := job.Always
	if !o.From.IsZero() {
		period.From = o.From.Unix()
	}
	if !o.To.IsZero() {
		period.To = o.To.Unix()
	}
	return period
}

// Period states which runs the report covers.
func (o *Options) Period() string {
	text := "Runs that ended"
	if o.Split {
		text = "What runs used"
	}
	if !o.From.IsZero() {
		text += " from " + o.From.In(o.Zone).Format(time.DateTime)
	}
	if !o.To.IsZero() {
		text += " before " + o.To.In(o.Zone).Format(time.DateTime)
	}
	if o.From.IsZero() && o.To.IsZero() {
		text += " at any time"
	}
	return text + ", in time zone " + o.Zone.String() + ". Costs are in " + o.Currency + "."
}
