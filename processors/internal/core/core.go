// Package core turns lines of the raw topic into events, job documents and usage.
//
// It reads no clock and no network, and of files only the system's time zones. So the live
// path, convert, report and replay agree. record.go is the way of one record through it.
package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/spend"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

// maxSources is the most sources that may share a partition.
const maxSources = 1000

var errTooManySources = fmt.Errorf(
	"more than %d clusters share this partition; use another topic prefix, then produce this cluster there", maxSources)

// Options are what a core works with.
type Options struct {
	// Stream is the id of the raw topic.
	Stream string
	// Tariff returns the one in force. It is asked for each run.
	Tariff func() *tariff.Tariff
	// Usage is nil if usage is not wanted. Then no log has a Board.
	Usage *usage.Settings
}

// Core is the state of the sources in one partition.
type Core struct {
	// Out receives events, documents and rejects. Usage is asked for, through Logs.
	Out wire.Receiver
	// Divert, if it is set, gets each record in place of the trackers. Of Out, only Stamp and Reject are then called.
	Divert func(*Record)
	// OnEvent and OnRun, if they are set, get each event of a job with its line's seq, and each version of a run.
	OnEvent func(source job.Source, e *job.Event, seq int64)
	OnRun   func(*spend.Run)

	spending
	options Options
	logs    map[job.Source]*Log
	zones   map[string]*time.Location
	// line is the seq of the one that is being added.
	line int64
	// eventJSON and diverted are reused for each record.
	eventJSON []byte
	diverted  Record
}

// New returns a core that has read nothing.
func New(options Options) *Core {
	return &Core{options: options, logs: map[job.Source]*Log{}, zones: map[string]*time.Location{}}
}

// Tariff is the one in force.
func (c *Core) Tariff() *tariff.Tariff { return c.options.Tariff() }

// Logs returns the state of each source, in the order of their names.
func (c *Core) Logs() []*Log {
	byName := func(a, b *Log) int { return strings.Compare(a.Source.String(), b.Source.String()) }
	return slices.SortedFunc(maps.Values(c.logs), byName)
}

// Log returns the state of a source, or nil if there is no room for another.
func (c *Core) Log(source job.Source) *Log {
	log := c.logs[source]
	if log == nil && len(c.logs) < maxSources {
		log = newLog(source, c.options.Usage)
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
	if log.Forgotten[line.File] {
		return
	}
	c.line = line.Seq
	file := log.Files[line.File]
	if file == nil {
		file = c.open(log, line.File)
	}
	if isNew := file.advance(line); !isNew {
		return
	}
	log.Seq = line.Seq
	if file.ID == log.live.Newest {
		log.Position = job.Position{File: file.ID, Name: file.Name, Offset: file.Next}
	}

	if line.Kind == wire.KindOversize {
		c.flush(log, file)
		c.Reject(line, whyOversize(line.Length))
		return
	}
	if file.Server == "" {
		file.Server = accounting.ServerOf(borrow(line.Text))
	}
	text := accounting.Line{Text: borrow(line.Text), Offset: line.Offset, Seq: line.Seq}
	apply := func(entry *accounting.Entry) { c.apply(log, file, entry) }
	if c.Divert != nil {
		file.Joiner.Skim(text, apply)
	} else {
		file.Joiner.Add(text, apply)
	}
	if line.Kind == wire.KindTail {
		c.flush(log, file)
	}
}

func whyOversize(length int64) error {
	if length > accounting.MaxRecordBytes {
		return fmt.Errorf("%w: it has %d bytes", accounting.ErrTooLong, length)
	}
	return fmt.Errorf("the line has %d bytes, which is more than the raw topic's max.message.bytes allows", length)
}

// borrow gives a line as a string without copying it, which would cost a tenth of a conversion.
//
// The caller may reuse the bytes once Add returns, so whatever outlives the call is cloned: held
// lines, the records of an open run, ids and names. The tests overwrite each line after Add, so a
// missing clone fails them.
func borrow(line []byte) string { return unsafe.String(unsafe.SliceData(line), len(line)) }

// open puts a new file on the live timeline, or on the other if it is older than the newest.
func (c *Core) open(log *Log, id job.FileID) *File {
	file := &File{ID: id, Old: id.Stamp() < log.live.Newest.Stamp()}
	log.Reordered = log.Reordered || file.Old
	log.noteEdition(id)
	timeline := log.timeline(file)
	c.flush(log, log.Files[timeline.Newest])
	if id.Stamp() < timeline.Newest.Stamp() { // a second restoration, which reaches further back than the first
		*timeline = newTimeline(log.Source)
	}
	timeline.Newest = id
	log.Files[id] = file
	return file
}

// Finish says that no more lines will come.
func (c *Core) Finish() {
	for _, log := range c.Logs() {
		c.flush(log, log.Files[log.backfill.Newest])
		c.flush(log, log.Files[log.live.Newest])
	}
}

// flush gives up waiting for the rest of a record. The file may be nil.
func (c *Core) flush(log *Log, file *File) {
	if file != nil {
		file.Joiner.Flush(func(entry *accounting.Entry) { c.apply(log, file, entry) })
	}
}

// Jobs is the number that a checkpoint would hold: those that wait or run, and those that are remembered.
func (c *Core) Jobs() (jobs int) {
	for _, log := range c.logs {
		jobs += max(log.board.Len(), len(log.live.tracker.Jobs))
		jobs += log.live.tracker.Remembered() + log.backfill.tracker.Remembered()
	}
	return jobs
}
