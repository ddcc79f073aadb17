package core

import (
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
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

// Document is the public message for a run.
func (c *Core) Document(envelope schemas.Envelope, run *job.Run, bill *job.Bill) wire.Document {
	return wire.Document{
		Source:   job.Source{Cluster: envelope.Cluster, Scheduler: envelope.Scheduler},
		RunID:    run.ID,
		JSON:     document.Encode(envelope, run, bill, c.options.Tariff().Classes),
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
	return wire.Progress{
		Stream:       c.options.Stream,
		Seq:          log.Seq,
		Position:     log.Position,
		Current:      log.Current,
		Snapshot:     log.Snapshot,
		Starts:       log.board.Starts,
		UnfairStarts: log.board.UnfairStarts,
	}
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

// appendEvent writes a schemas.Event, which passes a record on as it was logged.
func appendEvent(
	buf []byte, envelope schemas.Envelope, at job.Position, written time.Time, entry *accounting.Entry, user string,
) []byte {
	r := &entry.Record
	buf = appendInt(buf, `{"schema_version":`, int64(envelope.SchemaVersion))
	buf = appendString(buf, `,"cluster":`, envelope.Cluster)
	buf = appendString(buf, `,"scheduler":`, envelope.Scheduler)
	buf = appendString(buf, `,"stream":`, envelope.Stream)
	buf = appendInt(buf, `,"seq":`, envelope.Seq)
	buf = appendString(buf, `,"id":`, string(at.File))
	buf = appendInt(buf[:len(buf)-1], ":", at.Offset) // before the id's closing quote
	buf = append(buf, `","time":"`...)
	buf = written.AppendFormat(buf, time.RFC3339)
	buf = append(buf, `","type":"`...)
	buf = append(buf, r.Type, '"')
	buf = appendString(buf, `,"job_id":`, r.ID)
	if user != "" {
		buf = appendString(buf, `,"user":`, user)
	}
	if r.Text != "" {
		buf = appendString(buf, `,"text":`, r.Text)
	}
	buf = append(buf, `,"attrs":{`...)
	buf = appendAttrs(buf, r.Attrs, jsonappend.IsPlain(entry.Text))
	return append(buf, "}}"...)
}

// appendAttrs is much quicker for a record that is known to have nothing to escape, as most are.
// The grammar allows no such thing in a key.
func appendAttrs(buf []byte, attrs job.Attrs, arePlain bool) []byte {
	for i, attr := range attrs {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = append(buf, '"')
		buf = append(buf, attr.Key...)
		if arePlain {
			buf = append(buf, `":"`...)
			buf = append(buf, attr.Value...)
			buf = append(buf, '"')
		} else {
			buf = appendString(buf, `":`, attr.Value)
		}
	}
	return buf
}

func appendString(buf []byte, before, value string) []byte {
	return jsonappend.String(append(buf, before...), value)
}

func appendInt(buf []byte, before string, value int64) []byte {
	return strconv.AppendInt(append(buf, before...), value, 10)
}
