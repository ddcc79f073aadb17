package runs

import (
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// OpenRun is a run that has not ended. It keeps events as their records' text, which takes least memory.
type OpenRun struct {
	// Record is that of the start, or empty if the run began before the log did.
	Record         string
	Created, Start int64
	// Written is the stamp of that record.
	Written int64
	// Walltime is the run's limit in seconds, or 0.
	Walltime int64
	// Skew is what a wrong time zone adds to the times at which records were written.
	Skew int64
	// Last is when the log last spoke of the run.
	Last                             int64
	Deleted, Checkpointed, Restarted bool
	// A suspension has no To while it lasts, or if the log lacks its end.
	Suspensions []job.Span
	// Releases are the phases that are over. Holding is the record of the latest resize, if there was one.
	Releases []Release
	Holding  string
	// LastPhase is the record that comes just before the end of a run that was resized.
	LastPhase string
}

// Release is the end of a phase, and the record that describes it.
type Release struct {
	At     int64
	Record string
	// Holding is the run's at that time.
	Holding string
}

func newOpenRun(start *job.Event) *OpenRun {
	run := &OpenRun{
		Record:   strings.Clone(start.Record),
		Created:  start.Created,
		Start:    start.Start,
		Written:  start.Time,
		Walltime: start.Walltime,
		Skew:     skewOf(start),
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

func (o *OpenRun) wasResized() bool {
	return len(o.Releases) > 0 || o.Holding != "" || o.LastPhase != ""
}

func (o *OpenRun) isSuspended() bool {
	return len(o.Suspensions) > 0 && o.Suspensions[len(o.Suspensions)-1].To == 0
}

func (o *OpenRun) note(e *job.Event) {
	at := o.timeOf(e)
	if o.hasNoted(e, at) {
		return
	}
	o.Last = at
	switch e.Kind {
	case job.EventSuspended:
		o.Suspensions = append(o.Suspensions, job.Span{From: at})
	case job.EventResumed:
		if o.isSuspended() {
			o.Suspensions[len(o.Suspensions)-1].To = at
		}
	case job.EventReleased:
		o.Releases = append(o.Releases, Release{At: at, Record: strings.Clone(e.Record), Holding: o.Holding})
	case job.EventResized:
		o.Holding = strings.Clone(e.Record)
	case job.EventLastPhase:
		o.LastPhase = strings.Clone(e.Record)
	case job.EventCheckpointed:
		o.Checkpointed = true
	case job.EventRestarted:
		o.Checkpointed = false
		o.Restarted = true
	}
}

// hasNoted recognises a copy of a record. One that is as late as any may be a second event in the same second.
func (o *OpenRun) hasNoted(e *job.Event, at int64) bool {
	switch e.Kind {
	case job.EventSuspended:
		beganThen := slices.ContainsFunc(o.Suspensions, func(span job.Span) bool { return span.From == at })
		return beganThen && (at < o.Last || o.isSuspended())
	case job.EventResumed:
		endedThen := slices.ContainsFunc(o.Suspensions, func(span job.Span) bool { return span.To == at })
		return endedThen && at < o.Last
	case job.EventReleased:
		return slices.ContainsFunc(o.Releases, func(r Release) bool { return r.At == at && r.Record == e.Record })
	}
	return len(o.Releases) > 0 && at < o.Releases[len(o.Releases)-1].At // it describes a phase that is over
}

// lastHeard is how a run seems to have ended, when the log says no more of it.
func (o *OpenRun) lastHeard() guess {
	switch {
	case o.Checkpointed:
		return guess{outcome: job.Requeued, end: o.Last}
	case o.Deleted:
		return guess{outcome: job.Deleted, end: o.Last}
	}
	return guess{outcome: job.Lost, end: o.Last, endUnknown: true}
}

// lastHeardBefore is lastHeard for a run that may have been given the records of the next, which began at a time.
func (o *OpenRun) lastHeardBefore(nextStart int64) guess {
	if o.Last < nextStart {
		return o.lastHeard()
	}
	return guess{outcome: job.Lost, end: o.Start, endUnknown: true}
}

// since returns what has been noted from a time on, as a run whose start the log lacks.
func (o *OpenRun) since(start int64) *OpenRun {
	later := &OpenRun{}
	if o.Last < start {
		return later
	}
	later.Deleted = o.Deleted
	later.Holding = o.Holding
	later.LastPhase = o.LastPhase
	later.Suspensions = slices.DeleteFunc(slices.Clone(o.Suspensions), func(s job.Span) bool { return s.From < start })
	later.Releases = slices.DeleteFunc(slices.Clone(o.Releases), func(r Release) bool { return r.At < start })
	return later
}
