package core

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// MayHaveMissedLines reports whether lines that were sent again could tell anything new.
// If it has had each file whole and in order, they cannot.
func (l *Log) MayHaveMissedLines() bool {
	hasGap := func(file *File) bool { return file.HasGap }
	return l.Reordered || slices.ContainsFunc(slices.Collect(maps.Values(l.Files)), hasGap)
}

// Amend takes over a source's state from a core that has read its history again, up to the amendment at seq.
// What the consumers have been told carries over, so that numbers go on rising and users who are gone are reported.
func (c *Core) Amend(source job.Source, reread *Core, forgotten map[job.FileID]bool, seq int64) {
	old := c.logs[source]
	log := reread.Log(source)
	log.Forgotten = forgotten
	log.Amended = seq
	log.Seq = seq
	log.EventSeq = old.EventSeq
	log.FreeJobSeq = old.FreeJobSeq
	log.Current = old.Current
	log.Last = old.Last
	log.Last.Amended = seq
	log.Link = old.Link
	log.board.Succeed(old.board)
	c.logs[source] = log
	c.repriceAll(log)
}
