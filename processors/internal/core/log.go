package core

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
	"github.com/qstream-hpc/qstream/processors/internal/spend"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

// Log is the state of one source. Checkpoints hold its exported fields as they are.
type Log struct {
	Source job.Source
	Files  map[job.FileID]*File
	// Seq is that of the last line that was not a repeat, and EventSeq that of the last event.
	Seq, EventSeq int64
	// FreeJobSeq is above the seq of the last job document.
	FreeJobSeq int64
	// Position is the end of what has been read of the newest file.
	Position job.Position
	// Current and Snapshot are as in wire.Progress.
	Current, Snapshot time.Time
	// Reordered says that a file has come after a newer one, so that a replay reads the log in another order.
	Reordered bool
	// Edited is a log that was sent again as a further edition, until a later day begins.
	Edited job.FileID
	// Forgotten are the files that are passed over. Amended is as in wire.Document.
	Forgotten map[job.FileID]bool
	Amended   int64
	// Last is the latest job document, and Link what the next one follows.
	Last wire.Document
	Link wire.Link

	// Old files that are restored later have a timeline of their own, which leaves usage alone.
	live, backfill Timeline
	board          *usage.Board
	accruals       *spend.Accruals
	notices        notices
}

// Timeline is a series of files in the order in which they were written.
type Timeline struct {
	Newest  job.FileID
	Clock   accounting.Clock
	tracker *runs.Tracker
}

// File is how far one file has been read.
type File struct {
	ID             job.FileID
	Name, Timezone string
	// Old marks a file that came after a newer one.
	Old bool
	// HasGap marks a file of which lines were passed over.
	HasGap bool
	// Began and Ended are the stamps of its first record and its latest.
	Began, Ended int64
	// Server is the name in its first job id.
	Server string
	// Next is the offset of the first line that has not been taken whole.
	Next int64
	// Tail is the length of the unterminated line at Next that has been taken already.
	Tail   int
	Joiner accounting.Joiner
}

func newLog(source job.Source, settings *usage.Settings) *Log {
	log := &Log{
		Source:   source,
		Files:    map[job.FileID]*File{},
		Seq:      -1,
		EventSeq: -1,
		live:     newTimeline(source),
		backfill: newTimeline(source),
		accruals: spend.NewAccruals(),
	}
	if settings != nil {
		log.board = usage.NewBoard(*settings)
	}
	return log
}

func newTimeline(source job.Source) Timeline { return Timeline{tracker: runs.NewTracker(source)} }

// Board is the source's live jobs.
func (l *Log) Board() *usage.Board { return l.board }

func (l *Log) timeline(file *File) *Timeline {
	if file.Old {
		return &l.backfill
	}
	return &l.live
}

// nextEventSeq numbers a record, given the seq of its last line.
//
// That is nearly always its number. But consumers drop what is not above the last seq, and a
// record that waited in vain for its rest may have been overtaken by another file's, as may the
// second of two records in one line. Such a record gets the next free number, so as not to be dropped.
func (l *Log) nextEventSeq(lineSeq int64) int64 {
	l.EventSeq = max(lineSeq, l.EventSeq+1)
	return l.EventSeq
}

// nextJobSeq numbers a job document. That is nearly always as the event that led to it. But one record can
// close several runs, and of messages with one seq, consumers take all but the first for repeats.
func (l *Log) nextJobSeq() int64 {
	seq := max(l.EventSeq, l.FreeJobSeq)
	l.FreeJobSeq = seq + 1
	return seq
}

// RestartSeq lets the next message have its line's offset for its seq, even if that is lower than the last.
func (l *Log) RestartSeq() {
	l.EventSeq = -1
	l.FreeJobSeq = 0
}

func (l *Log) hasReached(p job.Position) bool {
	if file := l.Files[p.File]; file != nil {
		return file.Next+int64(file.Tail) >= p.Offset
	}
	return p.Offset == 0 || l.Forgotten[p.File]
}

// advance moves past a line, and reports whether it is new.
func (f *File) advance(line *wire.Line) (isNew bool) {
	if line.Offset < f.Next {
		return false
	}
	f.HasGap = f.HasGap || line.Offset > f.Next
	f.Name = line.Name
	f.Timezone = line.Timezone
	isAtTail := f.Tail > 0 && line.Offset == f.Next
	wasTaken := isAtTail && len(line.Text) <= f.Tail && line.Kind != wire.KindOversize
	if line.Kind == wire.KindTail {
		// The file may yet grow, and then the whole line comes at the same offset.
		f.Next = line.Offset
		f.Tail = max(f.Tail, len(line.Text))
	} else {
		f.Next = line.End().Offset
		f.Tail = 0
	}
	return !wasTaken
}
