package core

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/board"
	"github.com/qstream-hpc/qstream/processors/internal/ledger"
)

// Log is the state of one source. Checkpoints hold its exported fields as they are.
type Log struct {
	Source job.Source
	Files  map[job.FileID]*File
	// Seq is that of the last line that was not a repeat, and EventSeq that of the last event.
	Seq, EventSeq int64
	// Position is the end of what has been read of the newest file.
	Position job.Position
	// Current and Snapshot are as in wire.Progress.
	Current, Snapshot time.Time

	// Old files that are restored later have a timeline of their own, which leaves usage alone.
	live, backfill Timeline
	board          *board.Board
	notices        notices
}

// Timeline is a series of files in the order in which they were written.
type Timeline struct {
	Newest job.FileID
	Clock  accounting.Clock
	ledger *ledger.Ledger
}

// File is how far one file has been read.
type File struct {
	ID             job.FileID
	Name, Timezone string
	Old            bool
	Next           int64
	// Tail is the length of the unterminated line at Next that has been taken already.
	Tail   int
	Joiner accounting.Joiner
}

// Board is the source's live jobs.
func (l *Log) Board() *board.Board { return l.board }

func (l *Log) timeline(file *File) *Timeline {
	if file.Old {
		return &l.backfill
	}
	return &l.live
}

// advance moves past a line, and reports whether it is news.
func (f *File) advance(line *wire.Line) bool {
	if line.Offset < f.Next {
		return false
	}
	f.Name, f.Timezone = line.Name, line.Timezone
	taken := f.Tail > 0 && line.Offset == f.Next && len(line.Text) <= f.Tail && line.Kind != wire.KindOversize
	if line.Kind == wire.KindTail {
		// The file may yet grow, and then the whole line comes at the same offset.
		f.Next, f.Tail = line.Offset, max(f.Tail, len(line.Text))
	} else {
		f.Next, f.Tail = line.End().Offset, 0
	}
	return !taken
}

func (l *Log) hasReached(p job.Position) bool {
	if file := l.Files[p.File]; file != nil {
		return file.Next+int64(file.Tail) >= p.Offset
	}
	return p.Offset == 0
}
