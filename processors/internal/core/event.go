package core

import (
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/schemas"
)

// appendEvent writes a schemas.Event.
func appendEvent(buf []byte, envelope schemas.Envelope, at job.Position, written time.Time, r *accounting.Record, user string) []byte {
	text := func(key, value string) { buf = jsonappend.String(append(buf, key...), value) }

	buf = strconv.AppendInt(append(buf, `{"schema_version":`...), int64(envelope.SchemaVersion), 10)
	text(`,"cluster":`, envelope.Cluster)
	text(`,"scheduler":`, envelope.Scheduler)
	text(`,"stream":`, envelope.Stream)
	buf = strconv.AppendInt(append(buf, `,"seq":`...), envelope.Seq, 10)
	text(`,"id":`, string(at.File))
	buf = strconv.AppendInt(append(buf[:len(buf)-1], ':'), at.Offset, 10) // inside the closing quote
	buf = written.AppendFormat(append(buf, `","time":"`...), time.RFC3339)
	buf = append(append(buf, `","type":"`...), r.Type, '"')
	text(`,"job_id":`, r.ID)
	if user != "" {
		text(`,"user":`, user)
	}
	if r.Text != "" {
		text(`,"text":`, r.Text)
	}
	buf = append(buf, `,"attrs":{`...)
	for i, attr := range r.Attrs {
		if i > 0 {
			buf = append(buf, ',')
		}
		// The grammar allows nothing in a key that would need escaping.
		buf = append(append(buf, '"'), attr.Key...)
		text(`":`, attr.Value)
	}
	return append(buf, "}}"...)
}
