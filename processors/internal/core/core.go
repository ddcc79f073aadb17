// Package core turns lines of the raw topic into events, job documents and usage.
// It does no I/O and reads no clock, so the live path, convert, report and replay agree.
package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/board"
	"github.com/qstream-hpc/qstream/processors/internal/document"
	"github.com/qstream-hpc/qstream/processors/internal/ledger"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	// maxLiveJobs is the most jobs of one source that may wait or run at once.
	maxLiveJobs = 1_000_000
	// maxSources is the most sources that may share a partition.
	maxSources = 1000
)

var (
	errTooManyJobs    = fmt.Errorf("more than %d jobs are live, so this one is left out of usage; its end will still be priced", maxLiveJobs)
	errTooManySources = fmt.Errorf("more than %d clusters share this partition; use another topic prefix, then produce this cluster there", maxSources)
)

// Core is the state of the sources in one partition.
type Core struct {
	// Out receives events, documents and rejects. Usage is asked for, through Logs.
	Out wire.Receiver

	cfg        *config.Config
	builder    *document.Builder
	stream     string
	countUsage bool
	logs       map[job.Source]*Log
	zones      map[string]*time.Location
	scratch    []byte
}

// New returns a core for one stream. Without countUsage its logs have no Board.
func New(cfg *config.Config, builder *document.Builder, stream string, countUsage bool) *Core {
	return &Core{cfg: cfg, builder: builder, stream: stream, countUsage: countUsage, logs: map[job.Source]*Log{}, zones: map[string]*time.Location{}}
}

// Logs returns the state of each source.
func (c *Core) Logs() []*Log {
	return slices.SortedFunc(maps.Values(c.logs), func(a, b *Log) int { return strings.Compare(a.Source.String(), b.Source.String()) })
}

// Log returns the state of a source, or nil if there is no room for another.
func (c *Core) Log(source job.Source) *Log {
	log := c.logs[source]
	if log == nil && len(c.logs) < maxSources {
		log = &Log{
			Source: source, Files: map[job.FileID]*File{}, Seq: -1, EventSeq: -1,
			live: Timeline{ledger: ledger.New(source)}, backfill: Timeline{ledger: ledger.New(source)},
		}
		if c.countUsage {
			log.board = board.New(c.cfg)
		}
		c.logs[source] = log
	}
	return log
}

// Add takes the next line. One that the core has had before changes nothing.
func (c *Core) Add(line *wire.Line) {
	log := c.Log(line.Source)
	if log == nil {
		c.Reject(line, errTooManySources)
		return
	}
	file := log.Files[line.File]
	if file == nil {
		file = c.open(log, line)
	}
	if !file.advance(line) {
		return
	}
	log.Seq = line.Seq
	if file.ID == log.live.Newest {
		log.Position = job.Position{File: file.ID, Name: file.Name, Offset: file.Next}
	}

	emit := func(entry *accounting.Entry) { c.apply(log, file, entry) }
	if line.Kind == wire.KindOversize {
		file.Joiner.Flush(emit)
		c.Reject(line, fmt.Errorf("%w: it has %d bytes", accounting.ErrTooLong, line.Length))
		return
	}
	file.Joiner.Add(accounting.Line{Text: string(line.Text), Offset: line.Offset, Seq: line.Seq}, emit)
	if line.Kind == wire.KindTail {
		file.Joiner.Flush(emit)
	}
}

// open puts a new file on the live timeline, or on the other if it is older than the newest.
func (c *Core) open(log *Log, line *wire.Line) *File {
	file := &File{ID: line.File, Old: line.File.Stamp() < log.live.Newest.Stamp()}
	timeline := log.timeline(file)
	c.flush(log, timeline)
	if file.ID.Stamp() < timeline.Newest.Stamp() {
		*timeline = Timeline{ledger: ledger.New(log.Source)}
	}
	timeline.Newest = file.ID
	log.Files[file.ID] = file
	return file
}

// Finish says that no more lines will come.
func (c *Core) Finish() {
	for _, log := range c.Logs() {
		c.flush(log, &log.backfill)
		c.flush(log, &log.live)
	}
}

func (c *Core) flush(log *Log, timeline *Timeline) {
	if file := log.Files[timeline.Newest]; file != nil {
		file.Joiner.Flush(func(entry *accounting.Entry) { c.apply(log, file, entry) })
	}
}

func (c *Core) apply(log *Log, file *File, entry *accounting.Entry) {
	at := job.Position{File: file.ID, Name: file.Name, Offset: entry.Offset}
	reject := func(reason error) {
		c.Reject(&wire.Line{Source: log.Source, Position: at, Seq: entry.Seq, Text: []byte(entry.Text)}, reason)
	}
	zone, err := c.zone(file.Timezone)
	if entry.Err != nil {
		err = entry.Err
	}
	if err != nil {
		reject(err)
		return
	}
	// Consumers drop what is not above the last seq. A record that waited in vain for
	// its rest may have been overtaken by another file's, and must not be dropped for that.
	log.EventSeq = max(entry.Seq, log.EventSeq+1)
	envelope := c.Envelope(log.Source, log.EventSeq)

	record, timeline := &entry.Record, log.timeline(file)
	written := timeline.Clock.Time(record, zone)
	if c.Out.Event != nil {
		c.scratch = appendEvent(c.scratch[:0], envelope, at, written, record, timeline.ledger.UserOf(record))
		c.Out.Event(log.Source, c.scratch)
	}
	if !accounting.IsJob(record.ID) {
		return
	}
	if jobs := timeline.ledger.Jobs; len(jobs) >= maxLiveJobs && jobs[record.ID] == nil && (record.Type == 'Q' || record.Type == 'S') {
		reject(errTooManyJobs)
		return
	}
	result := timeline.ledger.Apply(entry, written.Unix())
	if result.Closed != nil && c.Out.Job != nil {
		c.Out.Job(c.builder.Build(envelope, result.Closed))
	}
	if log.board != nil && !file.Old && !result.Repeat {
		log.board.Apply(record, at)
	}
}

func (c *Core) zone(name string) (zone *time.Location, err error) {
	if zone = c.zones[name]; zone == nil {
		if zone, err = time.LoadLocation(name); err != nil {
			return nil, fmt.Errorf("the producer's time zone is unknown here: %w", err)
		}
		c.zones[name] = zone
	}
	return zone, nil
}

// Reject reports a line that cannot be used.
func (c *Core) Reject(line *wire.Line, reason error) {
	if c.Out.Reject != nil {
		c.Out.Reject(schemas.Reject{
			Envelope: c.Envelope(line.Source, line.Seq), Stage: "process", File: line.Name, Offset: line.Offset,
			Reason: reason.Error(), Line: wire.Excerpt(line.Text),
		})
	}
}

// Envelope begins a message of this stream.
func (c *Core) Envelope(source job.Source, seq int64) schemas.Envelope {
	return schemas.Envelope{SchemaVersion: schemas.Version, Cluster: source.Cluster, Scheduler: source.Scheduler, Stream: c.stream, Seq: seq}
}

// Usage is the public message for a user's usage.
func (c *Core) Usage(log *Log, u job.Usage) schemas.Usage {
	return schemas.Usage{
		Envelope: c.Envelope(log.Source, max(log.Seq, 0)),
		User:     u.User, Running: u.Running, Suspended: u.Suspended, Queued: u.Queued, Resources: u.Resources,
	}
}

// Progress says how far a source's log has been processed.
func (c *Core) Progress(log *Log) wire.Progress {
	return wire.Progress{
		Stream: c.stream, Seq: log.Seq, Position: log.Position, Current: log.Current, Snapshot: log.Snapshot,
		Starts: log.board.Starts, UnfairStarts: log.board.UnfairStarts,
	}
}

// LiveJobs is the number of jobs that wait or run, in all sources.
func (c *Core) LiveJobs() (jobs int) {
	for _, log := range c.logs {
		jobs += max(log.board.Len(), len(log.live.ledger.Jobs))
	}
	return jobs
}
