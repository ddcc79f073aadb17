package shortfall

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Calendar has the days for which each source has a log. The zero value has none.
type Calendar struct {
	sources map[job.Source]*logged
	// latest is what was added last, which nearly every record repeats.
	latest sourceDay
}

type sourceDay struct {
	source job.Source
	day    Day
}

type logged struct {
	days map[Day]bool
	// zone is the server's, in which its days begin and end.
	zone *time.Location
}

// Period is from From to just before To. A zero time is no bound.
type Period struct{ From, To time.Time }

// Add notes that a source has a log of a day.
func (c *Calendar) Add(source job.Source, day Day, zone *time.Location) {
	if c.latest == (sourceDay{source, day}) {
		return
	}
	c.latest = sourceDay{source, day}
	if c.sources == nil {
		c.sources = map[job.Source]*logged{}
	}
	if c.sources[source] == nil {
		c.sources[source] = &logged{days: map[Day]bool{}, zone: zone}
	}
	c.sources[source].days[day] = true
}

// Merge copies the days of those of another calendar's sources that are wanted, and reports whether there were any.
func (c *Calendar) Merge(other *Calendar, wanted func(job.Source) bool) (hadAny bool) {
	for source, ofSource := range other.sources {
		if !wanted(source) {
			continue
		}
		hadAny = true
		for day := range ofSource.days {
			c.Add(source, day, ofSource.zone)
		}
	}
	return hadAny
}

// Has reports whether a source has any log.
func (c *Calendar) Has(source job.Source) bool { return c.sources[source] != nil }

// Sources are those that have a log, in the order of their names.
func (c *Calendar) Sources() []job.Source {
	byName := func(a, b job.Source) int { return strings.Compare(a.String(), b.String()) }
	return slices.SortedFunc(maps.Keys(c.sources), byName)
}

// Gaps are the days of a period that have no log, between the first and the last that one of Sources has.
func (c *Calendar) Gaps(source job.Source, period Period) (gaps Ranges) {
	asked := c.asked(source, period)
	days := slices.Sorted(maps.Keys(c.sources[source].days))
	for i := 1; i < len(days); i++ {
		gap := Range{First: max(days[i-1]+1, asked.First), Last: min(days[i]-1, asked.Last)}
		if gap.First <= gap.Last {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// Span is from the first to the last day that one of Sources has.
func (c *Calendar) Span(source job.Source) Range {
	days := slices.Collect(maps.Keys(c.sources[source].days))
	return Range{First: slices.Min(days), Last: slices.Max(days)}
}

// Spans reports whether a period lies within the source's Span, as it does on a side where it has no bound.
func (c *Calendar) Spans(source job.Source, period Period) bool {
	span := c.Span(source)
	asked := c.asked(source, period)
	return span.contains(asked.First) && span.contains(asked.Last)
}

// Touches reports whether any day of a period lies within the source's Span.
func (c *Calendar) Touches(source job.Source, period Period) bool {
	span := c.Span(source)
	asked := c.asked(source, period)
	return asked.First <= span.Last && span.First <= asked.Last
}

// Misses reports whether there are logs, and a period lies wholly before or after those of every source.
func (c *Calendar) Misses(period Period) bool {
	for source := range c.sources {
		if c.Touches(source, period) {
			return false
		}
	}
	return len(c.sources) > 0
}

// asked is the source's days that a period touches. Where the period has no bound, it takes the logs'.
func (c *Calendar) asked(source job.Source, period Period) Range {
	zone := c.sources[source].zone
	days := c.Span(source)
	if !period.From.IsZero() {
		days.First = DayOf(period.From.In(zone))
	}
	if !period.To.IsZero() {
		days.Last = DayOf(period.To.Add(-time.Nanosecond).In(zone))
	}
	return days
}
