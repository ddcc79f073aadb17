package usage

import (
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// A listing takes longer the more jobs there are, so the memory of departures grows with them.
const leastDepartures = 1024

// departures remembers where the log last spoke of jobs that are no longer on the board.
//
// A snapshot is old when it arrives: it may list a job whose end has been read since. Were it
// believed, that job would run on the board until the next snapshot, and cost its user turns. So a
// snapshot is ignored for each job that has a record after the position at which it was taken.
//
// To remember every departure would take memory without end, so they are kept in two generations.
// When the newer is full, the older is forgotten, and the horizon moves to where that one ended.
// A snapshot from before the horizon could list a forgotten job, and so is not applied at all.
// The next one will be.
type departures struct {
	newer, older map[string]job.Position
	// olderEnd lies after every departure in older.
	olderEnd job.Position
	horizon  job.Position
}

// add notes that a job, one of about so many, had its last record at a position.
func (d *departures) add(id string, at job.Position, liveJobs int) {
	if len(d.newer) >= max(leastDepartures, liveJobs/4) {
		d.raiseHorizon(d.olderEnd)
		d.older = d.newer
		d.newer = nil
		d.olderEnd = at
		d.olderEnd.Offset++
	}
	if d.newer == nil {
		d.newer = map[string]job.Position{}
	}
	d.newer[strings.Clone(id)] = at
}

func (d *departures) raiseHorizon(to job.Position) {
	if d.horizon.Before(to) {
		d.horizon = to
	}
}

// hasSince reports whether a job departed at or after a position, which must not lie before the horizon.
func (d *departures) hasSince(id string, since job.Position) bool {
	at, ok := d.newer[id]
	if !ok {
		at, ok = d.older[id]
	}
	return ok && !at.Before(since)
}
