package accounting

import "time"

// Clock turns a log's stamps, which have no zone, into instants.
type Clock struct {
	// Last is the time of the previous record, in epoch seconds.
	Last int64
}

// Time returns when a record was written.
func (c *Clock) Time(r *Record, zone *time.Location) time.Time {
	c.Last = c.epoch(r, zone)
	return time.Unix(c.Last, 0).In(zone)
}

func (c *Clock) epoch(r *Record, zone *time.Location) int64 {
	const day = 24 * 60 * 60
	wall := r.Stamp.Unix()
	before := offsetAt(wall-day, zone)
	after := offsetAt(wall+day, zone)
	if before == after {
		return wall - before
	}
	// The clocks change about now, so the stamp has two readings, of which at least one may be impossible.
	early := wall - max(before, after)
	late := wall - min(before, after)
	switch {
	case early+offsetAt(early, zone) != wall:
		return late
	case late+offsetAt(late, zone) != wall:
		return early
	case c.isSecondPass(r, early, late):
		return late
	}
	return early
}

// isSecondPass places a record in the hour that autumn repeats. It goes by the
// record's own epoch time if there is one, and otherwise by the order of the log.
func (c *Clock) isSecondPass(r *Record, early, late int64) bool {
	if own := r.OwnTime(); own > 0 {
		return own-early > late-own
	}
	const slackSeconds = 60
	return early < c.Last-slackSeconds
}

func offsetAt(epoch int64, zone *time.Location) int64 {
	_, offset := time.Unix(epoch, 0).In(zone).Zone()
	return int64(offset)
}

// OwnTime is the epoch time in a record that should match its stamp, or 0.
func (r *Record) OwnTime() int64 {
	r.complete()
	switch r.Type {
	case 'Q':
		return r.Attrs.Int("qtime")
	case 'S':
		return r.Attrs.Int("start")
	case 'E', 'R':
		return r.Attrs.Int("end")
	}
	return 0
}
