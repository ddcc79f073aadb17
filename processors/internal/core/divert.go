package core

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Record is a record of a job that has been put together and given its time, but not read.
// Its strings are borrowed from the line.
type Record struct {
	Source job.Source
	Zone   *time.Location
	File   job.FileID
	Seq    int64
	Time   int64
	Kind   job.EventKind
	JobID  string
	Text   string
}

// CopyTo returns a copy whose strings are appended to a buffer, and last until that is written over.
func (r *Record) CopyTo(buffer *[]byte) Record {
	keep := func(text string) string {
		*buffer = append(*buffer, text...)
		return borrow((*buffer)[len(*buffer)-len(text):])
	}
	kept := *r
	kept.JobID = keep(r.JobID)
	kept.Text = keep(r.Text)
	return kept
}

func (c *Core) divert(log *Log, file *File, entry *accounting.Entry, written time.Time) {
	c.diverted = Record{
		Source: log.Source, Zone: written.Location(), File: file.ID, Seq: entry.Seq, Time: written.Unix(),
		Kind: job.EventOther, JobID: entry.Record.ID, Text: entry.Text,
	}
	if entry.Record.IsJob() {
		c.diverted.Kind = entry.Record.Kind()
	}
	c.Divert(&c.diverted)
}
