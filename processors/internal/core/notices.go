package core

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

const (
	// Under load the newest mark is always a little ahead of the lines, so a few older ones are kept.
	keptMarks = 9
	// There is room for both hosts of a failover pair, whose parts can interleave.
	keptArriving = 2
)

// notices are the marks and snapshots that wait for the log to reach them.
type notices struct {
	marks []wire.Mark
	// Each of arriving has the jobs of a snapshot's parts so far, and the number of the last of them.
	arriving []*wire.SnapshotPart
	whole    *wire.SnapshotPart
	// firstEnd and lastEnd are where the marks have put the end of the file that they name now.
	firstEnd, lastEnd job.Position
}

// Notice takes a mark or a part of a snapshot. Neither has any effect before ApplyNotices.
func (l *Log) Notice(notice *wire.Notice) {
	n := &l.notices
	if notice.Mark != nil {
		n.marks = last(keptMarks, append(n.marks, *notice.Mark))
		n.lastEnd = notice.Mark.Position
		if n.firstEnd.File != n.lastEnd.File {
			n.firstEnd = n.lastEnd
		}
	}
	if notice.Snapshot != nil {
		n.assemble(notice.Snapshot)
	}
}

// GrowingForgotten returns the end of the log that the producer follows, if that is forgotten and has grown since.
func (l *Log) GrowingForgotten() (end job.Position, isGrowing bool) {
	n := &l.notices
	return n.lastEnd, l.Forgotten[n.lastEnd.File] && n.lastEnd.Offset > n.firstEnd.Offset
}

func last[T any](n int, items []T) []T { return items[max(0, len(items)-n):] }

func (n *notices) assemble(part *wire.SnapshotPart) {
	if part.Part == 0 {
		n.arriving = last(keptArriving, append(n.arriving, part))
	}
	i := slices.IndexFunc(n.arriving, func(s *wire.SnapshotPart) bool { return s.Time.Equal(part.Time) })
	if i < 0 {
		return
	}
	snapshot := n.arriving[i]
	if part.Part == snapshot.Part+1 {
		snapshot.Part = part.Part
		snapshot.Jobs = append(snapshot.Jobs, part.Jobs...)
	}
	if snapshot.Part == snapshot.Parts-1 {
		n.whole = snapshot
		n.arriving = slices.Delete(n.arriving, i, i+1)
	}
}

// ApplyNotices applies those whose place in the log has been reached, and returns how many jobs a snapshot corrected.
func (l *Log) ApplyNotices() (corrections int) {
	n := &l.notices
	for i, mark := range slices.Backward(n.marks) {
		if l.hasReached(mark.Position) {
			l.Current = mark.Time
			n.marks = n.marks[i+1:]
			break
		}
	}
	whole := n.whole
	if whole == nil || !l.hasReached(whole.Position) {
		return 0
	}
	n.whole = nil
	snapshot := usage.Snapshot{Position: whole.Position, Jobs: whole.Jobs, ReleasedOnSuspend: whole.ReleasedOnSuspend}
	if l.Forgotten[whole.Position.File] { // its producer has yet to notice which log is the newest
		snapshot.Position = l.Position
	}
	corrections, applied := l.board.Correct(snapshot)
	if applied {
		l.Snapshot = whole.Time
	}
	return corrections
}
