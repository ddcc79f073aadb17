package runs

import (
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// OpenRun is a run that has not ended. It keeps events as their records' text, which takes least memory.
type OpenRun struct {
	// Record is that of the start, or empty if the run began before the log did.
	Record         string
	Created, Start int64
	// Skew is what a wrong time zone adds to the times at which records were written.
	Skew int64
	// Last is when the log last spoke of the run.
	Last                  int64
	Deleted, Checkpointed bool
	// A suspension that still lasts has no To.
	Suspensions []job.Span
	// Releases are the phases that are over. Holding is the record of the present one, if it differs from the first.
	Releases []Release
	Holding  string
}

// Release is the end of a phase, and the record that describes it.
type Release struct {
	At     int64
	Record string
}

func newOpenRun(start *job.Event) *OpenRun {
	run := &OpenRun{
		Record:  strings.Clone(start.Record),
		Created: start.Created,
		Start:   start.Start,
		Skew:    skewOf(start),
	}
	run.Last = run.timeOf(start)
	return run
}

// skewOf compares the epoch time of a start with the stamp of its record. Zones differ by quarters of
// an hour. A record that is late by just that much is far rarer than a log that is read in the wrong
// zone, which would put every suspension outside its run.
func skewOf(start *job.Event) int64 {
	gap := time.Duration(start.Time-start.Start) * time.Second
	zones := gap.Round(15 * time.Minute)
	if start.Start <= 0 || (gap-zones).Abs() >= time.Minute || zones.Abs() > 26*time.Hour {
		return 0
	}
	return int64(zones / time.Second)
}

// timeOf is an event's time on the clock of the run's start.
func (o *OpenRun) timeOf(e *job.Event) int64 { return e.Time - o.Skew }

// hasStart and beganAt are false for a nil run.
func (o *OpenRun) hasStart() bool           { return o != nil && o.Record != "" }
func (o *OpenRun) beganAt(start int64) bool { return o.hasStart() && o.Start == start }

func (o *OpenRun) isSuspended() bool {
	return len(o.Suspensions) > 0 && o.Suspensions[len(o.Suspensions)-1].To == 0
}

func (o *OpenRun) note(e *job.Event) {
	o.Last = o.timeOf(e)
	switch e.Kind {
	case job.EventSuspended:
		if !o.isSuspended() {
			o.Suspensions = append(o.Suspensions, job.Span{From: o.Last})
		}
	case job.EventResumed:
		if o.isSuspended() {
			o.Suspensions[len(o.Suspensions)-1].To = o.Last
		}
	case job.EventReleased:
		o.Releases = append(o.Releases, Release{At: o.Last, Record: strings.Clone(e.Record)})
	case job.EventResized, job.EventLastPhase:
		o.Holding = strings.Clone(e.Record)
	case job.EventCheckpointed:
		o.Checkpointed = true
	case job.EventRestarted:
		o.Checkpointed = false
	}
}
