package runs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// closuresKept bounds the memory of a job that is refused and started again all day.
const closuresKept = 32

// basis is what a run was closed by. The values are stored in checkpoints.
type basis int

const (
	// byGuess is a record that does not describe the run, or the lack of any. The run may in truth go on.
	byGuess basis = iota
	byRequeue
	// byEnd knows best, and is never corrected.
	byEnd
)

// Closure is what a job keeps of a run that has a document.
type Closure struct {
	// ID and Revision are those of the document.
	ID       string
	Revision int
	By       basis
	// Settled says that it will not be corrected, and Aliased that its record would give it another id.
	Settled, Aliased bool
	// Created, Start and Count are the run's attempt, and Written is the stamp of the record that closed it.
	Created, Start, Count, End, Written int64
	EndUnknown                          bool

	// The rest is what a correction needs. Open may be nil.
	Open       *OpenRun
	WaitedFrom int64
	Booted     []string
}

func (c *Closure) isOfJob(e *job.Event) bool {
	return c.Created == e.Created || c.Created == 0 || e.Created == 0
}

func (c *Closure) isOfRun(e *job.Event) bool { return c.Start == e.Start && c.isOfJob(e) }

// closureOf returns the latest run that began when an event says. The job may be nil.
func (j *Job) closureOf(e *job.Event) *Closure {
	if j == nil {
		return nil
	}
	for i := range slices.Backward(j.Closures) {
		if closure := &j.Closures[i]; closure.isOfRun(e) {
			return closure
		}
	}
	return nil
}

// sameRun returns the closure of the run that is being closed, or nil if it has none yet.
//
// Without a start in between, two records with the same start time are of one run, whatever their
// run_count. With one, the job was started again in the same second, and run_count tells the runs apart.
// A guess has none, and is taken for the refused run's second try.
func (j *Job) sameRun(closed *Closed) *Closure {
	e := &closed.describedBy
	wasOpen := closed.open.beganAt(e.Start)
	if wasOpen || closed.by == byRequeue {
		for i := range slices.Backward(j.Closures) {
			if closure := &j.Closures[i]; closure.isOfRun(e) && closure.Count == e.RunCount {
				return closure
			}
		}
	}
	latest := j.closureOf(e)
	isSecondTry := closed.by == byGuess && latest != nil && latest.By != byEnd
	if wasOpen && !isSecondTry {
		return nil
	}
	return latest
}

// guess is how a run seems to have ended, of which the start is the only description.
type guess struct {
	outcome    job.Outcome
	end        int64
	endUnknown bool
	// countsRun puts the likely run_count into the run's id, unless the start gives one.
	countsRun bool
}

func (t *Tracker) closeByGuess(tracked *Job, g guess, now int64) *Closed {
	open := tracked.Run
	tracked.Run = nil
	if !open.hasStart() {
		return nil
	}
	closed := &Closed{
		describedBy: accounting.Reread(open.Record),
		by:          byGuess,
		outcome:     g.outcome,
		end:         max(g.end, open.Start),
		endUnknown:  g.endUnknown,
		written:     now,
		open:        open,
	}
	start := &closed.describedBy
	closed.likelyCount = t.likelyCount(tracked, start)
	if g.countsRun && closed.likelyCount > 0 && start.Attempt.Count == "" {
		start.RunCount = closed.likelyCount
		start.Attempt.Count = strconv.FormatInt(closed.likelyCount, 10)
	}
	t.recall(tracked, start)
	return t.close(tracked, closed, tracked.sameRun(closed), true)
}

// close gives a run its id and revision. It returns nil if the run's earlier closure, which may be nil, stands.
func (t *Tracker) close(known *Job, closed *Closed, earlier *Closure, wasOpen bool) *Closed {
	e := &closed.describedBy
	closed.id = job.RunID(t.Source, e.JobID, e.Attempt)
	closed.waitedFrom = known.waitedFrom(closed, nil)
	closed.booted = known.Booted
	switch {
	case earlier == nil:
		known.addClosure(closed)
	case closed.follows(earlier, wasOpen):
		again := e.Attempt
		again.Count += "+"
		closed.id = job.RunID(t.Source, e.JobID, again)
		known.addClosure(closed)
	case closed.corrects(earlier, wasOpen):
		closed.waitedFrom = cmp.Or(earlier.WaitedFrom, known.waitedFrom(closed, earlier))
		closed.takePlaceOf(earlier)
	default:
		return nil
	}
	known.noteBooted(closed)
	return closed
}

// follows reports whether a run was started in the very second in which an end was logged for the one before.
// Nothing in its record tells the two apart.
func (c *Closed) follows(earlier *Closure, wasOpen bool) bool {
	return earlier.By == byEnd && c.by != byGuess && wasOpen && c.written > earlier.Written
}

func (c *Closed) corrects(earlier *Closure, wasOpen bool) bool {
	isLater := c.written > earlier.Written
	switch {
	case earlier.Settled:
		return false
	case wasOpen: // a refused start shares its identity with this one, which may have been refused too
		return isLater || c.outcome != job.Requeued
	case earlier.By == byGuess:
		isCopyOfRefusal := c.by == byRequeue && c.end == earlier.Start && earlier.Revision > 0
		return !isCopyOfRefusal
	}
	return c.by == byEnd && isLater
}

func (c *Closed) takePlaceOf(earlier *Closure) {
	if c.id != earlier.ID {
		c.ownID = c.id
	}
	c.id = earlier.ID
	c.revision = earlier.Revision + 1
	c.booted = earlier.Booted
	count := earlier.Count
	*earlier = c.closure()
	earlier.Count = count // which is that of its id
}

func (j *Job) addClosure(closed *Closed) {
	if len(j.Closures) == closuresKept {
		j.Closures = slices.Delete(j.Closures, 0, 1)
	}
	j.Closures = append(j.Closures, closed.closure())
}

func (c *Closed) closure() Closure {
	e := &c.describedBy
	closure := Closure{
		ID: c.id, Revision: c.revision, By: c.by, Settled: c.IsFinal(), Aliased: c.ownID != "",
		Created: e.Created, Start: e.Start, Count: e.RunCount,
		End: c.end, Written: c.written, EndUnknown: c.endUnknown,
	}
	if !closure.Settled {
		closure.Open = c.open
		closure.WaitedFrom = c.waitedFrom
		closure.Booted = c.booted
	}
	return closure
}

// previousRun returns the job's last run before the one that an event describes, or nil.
// Own is that run's closure, or nil.
func (j *Job) previousRun(e *job.Event, own *Closure) *Closure {
	for i := range slices.Backward(j.Closures) {
		if closure := &j.Closures[i]; closure != own && closure.Start <= e.Start && closure.isOfJob(e) {
			return closure
		}
	}
	return nil
}

// waitedFrom is when the job began to wait for a run, or 0 if the log does not tell.
// A requeue leaves the job's own times as they were, so the end of the run before must be known.
func (j *Job) waitedFrom(closed *Closed, own *Closure) int64 {
	e := &closed.describedBy
	previous := j.previousRun(e, own)
	wasRestarted := closed.open != nil && closed.open.Restarted // the hold before it renewed the job's times
	switch {
	case previous == nil && e.RunCount > 1 && !wasRestarted:
		return 0
	case previous == nil || e.Eligible > previous.End:
		return e.Eligible
	case previous.EndUnknown || job.IsAfterItsRecord(previous.End, previous.Written):
		return 0
	}
	return previous.End
}

func (j *Job) noteBooted(closed *Closed) {
	e := &closed.describedBy
	wasRefused := closed.outcome == job.Requeued && (e.Refused || closed.end == e.Start)
	if !wasRefused {
		j.Booted = nil
		return
	}
	for _, host := range e.Details.Hosts() {
		if !slices.Contains(j.Booted, host) {
			j.Booted = append(slices.Clip(j.Booted), strings.Clone(host)) // closures share the earlier list
		}
	}
}

// settle ends the doubt about a job's earlier runs, and returns their ids. The end of a lost one may still be found.
func (j *Job) settle() (ids []string) {
	for i := range j.Closures {
		if closure := &j.Closures[i]; !closure.Settled && !closure.EndUnknown {
			closure.Settled = true
			closure.Open = nil
			ids = append(ids, closure.ID)
		}
	}
	return ids
}

// lostRun returns the job's latest run if its end is unknown, and otherwise nil. The job may be nil.
func (j *Job) lostRun() *OpenRun {
	if j == nil || len(j.Closures) == 0 {
		return nil
	}
	if latest := j.Closures[len(j.Closures)-1]; latest.EndUnknown {
		return latest.Open
	}
	return nil
}

// guessedRun returns the job's latest run if a guess has closed it, and otherwise nil.
func (j *Job) guessedRun() *OpenRun {
	if len(j.Closures) == 0 {
		return nil
	}
	if latest := j.Closures[len(j.Closures)-1]; latest.By == byGuess {
		return latest.Open
	}
	return nil
}
