package accounting

import "time"

// Clock turns a log's stamps, which have no zone, into instants.
type Clock struct {
	// Last is the time of the previous record, in epoch seconds.
	Last int64
}

// Time returns when a record was written. In the hour that autumn repeats, it goes by the
// record's own epoch time if there is one, and otherwise by the order of the log.
func (c *Clock) Time(r *Record, zone *time.Location) time.Time {
	const day, slack = 24 * 60 * 60, 60
	wall := r.Stamp.Unix()
	before, after := offsetAt(wall-day, zone), offsetAt(wall+day, zone)
	at := wall - before
	if before != after {
		early, late := wall-max(before, after), wall-min(before, after)
		own := r.OwnTime()
		switch {
		case early+offsetAt(early, zone) != wall:
			at = late
		case late+offsetAt(late, zone) != wall:
			at = early
		case own > 0 && own-early > late-own, own <= 0 && early < c.Last-slack:
			at = late
		default:
			at = early
		}
	}
	c.Last = at
	return time.Unix(at, 0).In(zone)
}

func offsetAt(epoch int64, zone *time.Location) int64 {
	_, offset := time.Unix(epoch, 0).In(zone).Zone()
	return int64(offset)
}

// OwnTime is the epoch time in a record that should match its stamp, or 0.
func (r *Record) OwnTime() int64 {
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
