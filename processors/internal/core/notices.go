package core

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// Under load the newest mark is always a little ahead of the lines, so a few older ones are kept.
const keptMarks = 8

// notices are the marks and snapshots that wait for the log to reach them.
type notices struct {
	marks []wire.Mark
	// arriving has room for both hosts of a failover pair, whose parts can interleave.
	arriving []*wire.SnapshotPart
	whole    *wire.SnapshotPart
}

// Notice takes a mark or a part of a snapshot. Neither has any effect before Settle.
func (l *Log) Notice(notice *wire.Notice) {
	n := &l.notices
	if notice.Mark != nil {
		n.marks = append(n.marks[max(0, len(n.marks)-keptMarks):], *notice.Mark)
	}
	if part := notice.Snapshot; part != nil {
		n.assemble(part)
	}
}

func (n *notices) assemble(part *wire.SnapshotPart) {
	if part.Part == 0 {
		n.arriving = append(n.arriving[max(0, len(n.arriving)-1):], part)
	}
	i := slices.IndexFunc(n.arriving, func(s *wire.SnapshotPart) bool { return s.Time.Equal(part.Time) })
	if i < 0 {
		return
	}
	snapshot := n.arriving[i]
	if part.Part == snapshot.Part+1 {
		snapshot.Part, snapshot.Jobs = part.Part, append(snapshot.Jobs, part.Jobs...)
	}
	if snapshot.Part == snapshot.Parts-1 {
		n.whole, n.arriving = snapshot, slices.Delete(n.arriving, i, i+1)
	}
}

// Settle applies the notices whose place in the log has been reached, and returns how many jobs a snapshot corrected.
func (l *Log) Settle() (corrections int) {
	n := &l.notices
	for i, mark := range slices.Backward(n.marks) {
		if l.hasReached(mark.Position) {
			l.Current, n.marks = mark.Time, n.marks[i+1:]
			break
		}
	}
	if n.whole != nil && l.hasReached(n.whole.Position) {
		var applied bool
		if corrections, applied = l.board.Correct(n.whole); applied {
			l.Snapshot = n.whole.Time
		}
		n.whole = nil
	}
	return corrections
}
