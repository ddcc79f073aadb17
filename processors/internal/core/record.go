package core

import (
	"cmp"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
)

// maxLiveJobs is the most jobs of one source that may wait or run at once.
const maxLiveJobs = 1_000_000

var errTooManyJobs = fmt.Errorf(
	"more than %d jobs are live, so this one is left out of usage; its end will still be priced", maxLiveJobs)

// apply takes one record to all that follows from it: an event, perhaps a priced run, and usage.
func (c *Core) apply(log *Log, file *File, entry *accounting.Entry) {
	at := job.Position{File: file.ID, Name: file.Name, Offset: entry.Offset}
	if entry.Err != nil {
		c.rejectEntry(log, at, entry, entry.Err)
		return
	}
	zone, err := c.zone(file.Timezone)
	if err != nil {
		c.rejectEntry(log, at, entry, err)
		return
	}
	timeline := log.timeline(file)
	written := timeline.Clock.Time(&entry.Record, zone)
	if c.Out.Stamp != nil {
		c.Out.Stamp(log.Source, entry.Record.Stamp, zone)
	}
	if c.Divert != nil {
		c.divert(log, file, entry, written)
		return
	}
	event := entry.Event(written.Unix())
	file.Began = cmp.Or(file.Began, event.Time)
	file.Ended = event.Time
	envelope := c.Envelope(log.Source, log.nextEventSeq(entry.Seq))

	if c.Out.Event != nil {
		user := timeline.tracker.UserOf(&event)
		c.eventJSON = appendEvent(c.eventJSON[:0], envelope, at, written, entry, user)
		c.Out.Event(log.Source, c.eventJSON)
	}
	if c.OnEvent != nil && entry.Record.IsJob() {
		c.OnEvent(log.Source, &event, entry.Seq)
	}
	switch {
	case !entry.Record.IsJob():
	case isOneTooMany(timeline.tracker, &event):
		c.rejectEntry(log, at, entry, errTooManyJobs)
	case !file.Old:
		log.live.tracker.TakeOver(&event, log.backfill.tracker)
		c.track(log, file, &event, at)
	case log.live.tracker.Awaits(&event): // a restored day has the end of a run that the live log lacked
		c.track(log, file, &event, log.Position)
	default:
		for _, closed := range log.backfill.tracker.Apply(&event).Closed {
			c.emit(log, file, closed)
		}
	}
	if file.Old {
		// Restored days need not follow each other, so their silence about a job says nothing, and none expires.
		log.backfill.tracker.Tidy(event.Time)
	} else {
		c.expire(log, file, event.Time, at)
	}
}

// track takes an event of the live timeline to its runs, and to usage.
func (c *Core) track(log *Log, file *File, event *job.Event, at job.Position) {
	result := log.live.tracker.Apply(event)
	for _, closed := range result.Closed {
		c.emit(log, file, closed)
	}
	if event.Kind != job.EventAltered { // the sink's alters are most of the log, and change no cost
		c.noteAccrual(log, event.JobID, len(result.Closed) > 0)
	}
	if log.board != nil && !result.Outdated {
		log.board.Apply(event, at) // whoever wants usage asks the board for its Changes, once for each batch
	}
}

func (c *Core) expire(log *Log, file *File, now int64, at job.Position) {
	for _, expiry := range log.live.tracker.Expire(now) {
		if expiry.Closed != nil {
			c.emit(log, file, expiry.Closed)
		}
		c.noteAccrual(log, expiry.JobID, true)
		if log.board != nil {
			log.board.Apply(&job.Event{Kind: job.EventAborted, JobID: expiry.JobID}, at)
		}
	}
}

// emit prices a run, counts it against its budgets, and hands on its document.
func (c *Core) emit(log *Log, file *File, closed *runs.Closed) {
	seq := log.nextJobSeq() // also if nobody listens, as while a worker rebuilds its state
	if c.Out.Run != nil {
		c.Out.Run(closed.Outline())
	}
	if c.Out.Job == nil && !c.countsRuns() {
		return
	}
	tariff := c.options.Tariff()
	run := closed.Run(tariff.Exclusive)
	run.Source = log.Source
	run.Zone = c.zones[file.Timezone]
	bill := pricing.Price(run, tariff, job.Always)
	if c.countsRuns() {
		c.count(closed, run, &bill, tariff)
	}
	if c.Out.Job != nil {
		c.handOn(log, file, closed, run, c.document(c.Envelope(log.Source, seq), run, &bill))
	}
}

// handOn says how a run's document stands to the others, and hands it on.
func (c *Core) handOn(log *Log, file *File, closed *runs.Closed, run *job.Run, document wire.Document) {
	document.Provisional = !closed.IsFinal()
	document.Settles = closed.Settles
	// A run that lies within one file is the same in any order of the files.
	otherID := closed.OtherID(log.Source, log.Reordered && run.Start < file.Began)
	if closed.IsGuess() {
		document.YieldsTo = otherID
	} else {
		document.Replaces = otherID
	}
	document.Line = c.line
	document.Follows = log.Link
	document.Amended = log.Amended
	if document.YieldsTo == "" { // one that yields may be in no index
		log.Link = wire.Link{RunID: document.RunID, Line: document.Line}
	}
	log.Last = document
	c.Out.Job(document)
}

func isOneTooMany(tracker *runs.Tracker, e *job.Event) bool {
	mayAddJob := e.Kind == job.EventQueued || e.Kind == job.EventStarted
	return mayAddJob && len(tracker.Jobs) >= maxLiveJobs && tracker.Jobs[e.JobID] == nil
}

func (c *Core) rejectEntry(log *Log, at job.Position, entry *accounting.Entry, reason error) {
	c.Reject(&wire.Line{Source: log.Source, Position: at, Seq: entry.Seq, Text: []byte(entry.Text)}, reason)
}

func (c *Core) zone(name string) (*time.Location, error) {
	if zone := c.zones[name]; zone != nil {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("the producer's time zone is unknown here: %w", err)
	}
	c.zones[name] = zone
	return zone, nil
}
