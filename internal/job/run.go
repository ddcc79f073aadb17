package job

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	Deleted   Outcome = "deleted"
	Requeued  Outcome = "requeued"
	Lost      Outcome = "lost"
	// StillRunning is that of a run which is still going. Its End is the time up to which it is counted.
	StillRunning Outcome = "running"
)

// Outcomes are those of a run that has ended.
var Outcomes = []string{string(Completed), string(Failed), string(Deleted), string(Requeued), string(Lost)}

// Run is one attempt of a job, as the log tells it.
type Run struct {
	Source Source
	// Zone is that of its server's clock. Nil is UTC.
	Zone *time.Location
	// ID is the run_id, and JobID the job's id as logged.
	ID      string
	JobID   string
	Outcome Outcome
	// Revision counts the times that a later record has corrected the run.
	Revision int
	// WaitedFrom is when the job began to wait for this run, or 0 if the log does not tell.
	WaitedFrom int64
	// Start is as logged, even if it is 0 or after End. CheckTimes says whether the two make sense.
	Start, End int64
	// Written is the stamp of the record that closed the run, or 0 if it is not from a log.
	Written int64
	// EndUnknown marks a lost run whose End is only the last time that the log spoke of it.
	EndUnknown bool
	// Phases follow each other from Start to End. There is just one unless the job released nodes.
	Phases []Phase
	// Suspensions lie between Start and End, in order.
	Suspensions []Span
	// Hosts are the names of all that it ran on, in any phase.
	Hosts []string
	// Booted are those of the hosts that had refused an earlier start of the job, and so were up already.
	Booted []string
	// Description is from the record that ended the run, or from its start where that says nothing.
	Description
}

// Phase is a time in which a run held the same nodes.
type Phase struct {
	Span
	Allocation
}

// Attempt tells a job's runs apart. Each part is as logged, or empty.
type Attempt struct{ Created, Start, Count string }

// RunID is the identity of a run. The formula is part of the stored format.
func RunID(source Source, jobID string, attempt Attempt) string {
	text := append(make([]byte, 0, 128), source.Cluster...)
	for _, part := range []string{source.Scheduler, ShortID(jobID), attempt.Created, attempt.Start, attempt.Count} {
		text = append(text, 0)
		text = append(text, part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// lastSecond ends the year 9999, after which a date has no ISO form.
const lastSecond = 253402300799

// IsTime reports whether a number from the log can be a time.
func IsTime(seconds int64) bool { return 0 < seconds && seconds <= lastSecond }

const (
	// longestSeconds is more than any job runs or waits: ten years.
	longestSeconds = 10 * 365 * 24 * 3600
	// clockSlack is how far a server's clock may be set back while a job waits.
	clockSlack = 24 * 3600
	// zoneSlack is more than a wrong time zone can move a record's stamp.
	zoneSlack = 2 * 24 * 3600
)

// IsAfterItsRecord reports whether a time was still far in the future when its record was written.
func IsAfterItsRecord(seconds, written int64) bool {
	return written != 0 && seconds > written+zoneSlack
}

// CheckTimes says why a run has no duration.
func (r *Run) CheckTimes() error {
	switch {
	case r.Start <= 0:
		return errors.New("the log gives no start time")
	case r.End < r.Start:
		return errors.New("the end is before the start")
	case !IsTime(r.End):
		return errors.New("the end is not a possible time")
	case IsAfterItsRecord(r.End, r.Written):
		return errors.New("the end is more than two days after its record was written")
	case r.startsBeforeItsJob():
		return errors.New("the start is before the job was submitted")
	case r.Span().Seconds() > longestSeconds:
		return errors.New("the run is too long to be true")
	}
	return nil
}

func (r *Run) startsBeforeItsJob() bool { return r.Start < r.Attrs.Int("ctime")-clockSlack }

// CheckAmounts says which of a run's amounts cannot be true.
func (r *Run) CheckAmounts() error {
	for _, name := range [...]string{"ncpus", "nodect"} {
		if requested := (Amount{name, r.Resources.Get(name).Requested.Amount}); !requested.IsPossible() {
			return tooLarge(requested)
		}
	}
	for i := range r.Phases {
		if err := r.Phases[i].check(); err != nil {
			return err
		}
	}
	return nil
}

// Span is the whole run.
func (r *Run) Span() Span { return Span{r.Start, r.End} }

// Booked is the time to which the run as a whole belongs: its end, or if that cannot be true, its record's.
func (r *Run) Booked() int64 {
	if r.Written != 0 && (!IsTime(r.End) || IsAfterItsRecord(r.End, r.Written)) {
		return r.Written
	}
	return r.End
}

// Wait is the time from being queued to the start, if the log tells both.
func (r *Run) Wait() (seconds int64, known bool) {
	if r.Queued == 0 || !IsTime(r.Start) || r.startsBeforeItsJob() || r.Start-r.Queued > longestSeconds {
		return 0, false
	}
	return max(r.Start-r.Queued, 0), true
}

// OwnWait is the wait for this run alone, if the log tells it.
func (r *Run) OwnWait() (seconds int64, known bool) {
	if !IsTime(r.WaitedFrom) || r.CheckTimes() != nil {
		return 0, false
	}
	return max(r.Start-r.WaitedFrom, 0), true
}
