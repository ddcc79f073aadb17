package core

import (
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
	event := entry.Event(written.Unix())
	envelope := c.Envelope(log.Source, log.nextEventSeq(entry.Seq))

	if c.Out.Stamp != nil {
		c.Out.Stamp(log.Source, entry.Record.Stamp, zone)
	}
	if c.Out.Event != nil {
		user := timeline.tracker.UserOf(&event)
		c.eventJSON = appendEvent(c.eventJSON[:0], envelope, at, written, entry, user)
		c.Out.Event(log.Source, c.eventJSON)
	}
	if !entry.Record.IsJob() {
		return
	}
	if isOneTooMany(timeline.tracker, &event) {
		c.rejectEntry(log, at, entry, errTooManyJobs)
		return
	}

	result := timeline.tracker.Apply(&event)
	if result.Closed != nil && c.Out.Job != nil {
		tariff := c.options.Tariff()
		run := result.Closed.Run(tariff.Exclusive)
		bill := pricing.Price(run, tariff)
		c.Out.Job(c.Document(envelope, run, &bill))
	}
	if log.board != nil && !file.Old && !result.Repeat {
		log.board.Apply(&event, at) // whoever wants usage asks the board for its Changes, once for each batch
	}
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
