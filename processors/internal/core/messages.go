package core

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
	"github.com/qstream-hpc/qstream/schemas"
)

// Envelope begins a message of this stream.
func (c *Core) Envelope(source job.Source, seq int64) schemas.Envelope {
	return schemas.Envelope{
		SchemaVersion: schemas.Version,
		Cluster:       source.Cluster,
		Scheduler:     source.Scheduler,
		Stream:        c.options.Stream,
		Seq:           seq,
	}
}

// Adopt hands on the document of a run from EDH's index, which a line has brought.
func (c *Core) Adopt(line *wire.Line, run *job.Run, estimates job.Amounts) {
	bill := pricing.Adopted(run, estimates, c.options.Tariff(), job.Always)
	document := c.document(c.Envelope(line.Source, line.Seq), run, &bill)
	document.Adopted = true
	c.Out.Job(document)
}

// document is the public message for a run.
func (c *Core) document(envelope schemas.Envelope, run *job.Run, bill *job.Bill) wire.Document {
	return wire.Document{
		Source:   job.Source{Cluster: envelope.Cluster, Scheduler: envelope.Scheduler},
		RunID:    run.ID,
		JSON:     document.Encode(envelope, run, bill, c.options.Tariff().Classes),
		Revision: run.Revision,
		Unpriced: bill.Unpriced != nil,
	}
}

// Usage is the public message for a user's usage.
func (c *Core) Usage(log *Log, u job.Usage) schemas.Usage {
	return schemas.Usage{
		Envelope:  c.Envelope(log.Source, max(log.Seq, 0)),
		User:      u.User,
		Running:   u.Running,
		Suspended: u.Suspended,
		Queued:    u.Queued,
		Resources: u.Resources,
	}
}

// Progress says how far a source's log has been processed.
func (c *Core) Progress(log *Log) wire.Progress {
	progress := wire.Progress{
		Stream:       c.options.Stream,
		Seq:          log.Seq,
		Position:     log.Position,
		Current:      log.Current,
		Snapshot:     log.Snapshot,
		Starts:       log.board.Starts,
		UnfairStarts: log.board.UnfairStarts,
	}
	progress.HoursStarts, progress.HoursUnfairStarts = log.board.LastHoursStarts(log.Current.Unix())
	return progress
}

// Reject reports a line that cannot be used.
func (c *Core) Reject(line *wire.Line, reason error) {
	if c.Out.Reject == nil {
		return
	}
	c.Out.Reject(schemas.Reject{
		Envelope: c.Envelope(line.Source, line.Seq),
		Stage:    "process",
		File:     line.Name,
		Offset:   line.Offset,
		Reason:   reason.Error(),
		Line:     wire.Excerpt(line.Text),
	})
}
