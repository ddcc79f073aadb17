package runs

import (
	"slices"
	"strings"
)

// These are in seconds.
const (
	hour = 60 * 60
	day  = 24 * hour
	year = 365 * day
)

// A job is given up when the log has been silent about it for this long. Too early does little harm,
// since its end corrects its document, and a snapshot its usage.
const (
	afterDeletion = hour
	// pastWalltime is added to twice the walltime. It lets a server be down for a long weekend.
	pastWalltime = 3 * day
	// whileSuspended is added to that, as the walltime then stands still.
	whileSuspended = 30 * day
	withoutLimit   = year
)

// Expiry is a job that the tracker has given up.
type Expiry struct {
	JobID string
	// Closed is nil if no run was open.
	Closed *Closed
}

// Expire gives up the jobs whose end will not come, in the order of their ids.
// Now is the stamp of the latest record, and never the clock, so that a replay gives up the same jobs.
func (t *Tracker) Expire(now int64) (expired []Expiry) {
	if !IsSweepDue(t.Swept, now) {
		return nil
	}
	t.Swept = now
	t.Tidy(now)
	for id, tracked := range t.Jobs {
		if now-tracked.Heard > tracked.Run.patience() {
			expired = append(expired, Expiry{JobID: id})
		}
	}
	slices.SortFunc(expired, func(a, b Expiry) int { return strings.Compare(a.JobID, b.JobID) })
	for i := range expired {
		expired[i].Closed = t.giveUp(expired[i].JobID, now)
	}
	return expired
}

// IsSweepDue reports whether Expire looks at the jobs now, if it last did at some time.
func IsSweepDue(last, now int64) bool { return isDue(last, hour, now) }

// isDue is also true when the log's time has gone far back, or one stamp in the future would stop all expiry.
func isDue(last, interval, now int64) bool { return now >= last+interval || now < last-interval-day }

// patience is how long the log may be silent about a run. It is nil for a job that waits.
func (o *OpenRun) patience() int64 {
	switch {
	case o == nil:
		return withoutLimit
	case o.Deleted:
		return afterDeletion
	case o.Checkpointed || o.Walltime == 0:
		return withoutLimit
	case o.isSuspended():
		return 2*o.Walltime + pastWalltime + whileSuspended
	}
	return 2*o.Walltime + pastWalltime
}

func (t *Tracker) giveUp(id string, now int64) (closed *Closed) {
	tracked := t.Jobs[id]
	if tracked.Run.hasStart() {
		g := tracked.Run.lastHeard()
		g.countsRun = true // version 1 waited for the end, whose id the run must keep if that did come
		closed = t.closeByGuess(tracked, g, now)
	}
	tracked.Run = nil
	tracked.Heard = now
	t.dismiss(id, tracked)
	return closed
}
