package core

import (
	"bytes"
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/schemas"
)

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
	buf = appendID(buf, at)
	buf = append(buf, `,"time":"`...)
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

// appendID writes FILE:OFFSET as one string.
func appendID(buf []byte, at job.Position) []byte {
	buf = appendString(buf, `,"id":`, string(at.File))
	buf = bytes.TrimSuffix(buf, []byte(`"`))
	buf = appendInt(buf, ":", at.Offset)
	return append(buf, '"')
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
