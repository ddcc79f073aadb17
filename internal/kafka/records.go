package kafka

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/schemas"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Record addresses a value to a source's partition of a topic, with the source in its headers.
func (b *Bus) Record(topic Topic, source job.Source, key string, value []byte) *kgo.Record {
	return &kgo.Record{
		Topic:     b.Name(topic),
		Partition: b.Partition(source.Cluster),
		Key:       []byte(key),
		Value:     value,
		Headers:   sourceHeaders(source),
	}
}

// RawRecord addresses a line to the raw topic.
func (b *Bus) RawRecord(line *wire.Line) *kgo.Record {
	return &kgo.Record{
		Topic:     b.Name(Raw),
		Partition: b.Partition(line.Cluster),
		Key:       []byte(line.Cluster),
		Value:     line.Text,
		Headers:   lineHeaders(line),
	}
}

// JobRecord addresses a job document to its topic. Headers tell its standing, so that no sink need parse it.
func (b *Bus) JobRecord(document *wire.Document) *kgo.Record {
	record := b.Record(Jobs, document.Source, document.RunID, document.JSON)
	add := func(key, value string) {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	if document.Revision > 0 {
		add("revision", strconv.Itoa(document.Revision))
	}
	if document.Provisional {
		add("provisional", "true")
	}
	if document.Replaces != "" {
		add("replaces", document.Replaces)
	}
	if document.YieldsTo != "" {
		add("yields_to", document.YieldsTo)
	}
	if document.Line > 0 {
		add("line", strconv.FormatInt(document.Line, 10))
	}
	if document.Follows.RunID != "" {
		add("follows", document.Follows.RunID)
		add("follows_line", strconv.FormatInt(document.Follows.Line, 10))
	}
	if document.Amended > 0 {
		add("amended", strconv.FormatInt(document.Amended, 10))
	}
	return record
}

// ReadJob reads what JobRecord wrote.
func ReadJob(r *kgo.Record) wire.Document {
	document := wire.Document{Source: SourceOf(r), RunID: string(r.Key), JSON: r.Value}
	for _, h := range r.Headers {
		switch h.Key {
		case "provisional":
			document.Provisional = true
		case "replaces":
			document.Replaces = string(h.Value)
		case "yields_to":
			document.YieldsTo = string(h.Value)
		case "follows":
			document.Follows.RunID = string(h.Value)
		case "line":
			document.Line, _ = strconv.ParseInt(string(h.Value), 10, 64)
		case "follows_line":
			document.Follows.Line, _ = strconv.ParseInt(string(h.Value), 10, 64)
		case "amended":
			document.Amended, _ = strconv.ParseInt(string(h.Value), 10, 64)
		case "revision":
			revision, _ := strconv.ParseUint(string(h.Value), 10, 31) // what is no number corrects nothing
			document.Revision = int(revision)
		}
	}
	return document
}

// RejectRecord addresses a reject to its topic. Its texts are cut until it fits there.
func (b *Bus) RejectRecord(reject schemas.Reject) *kgo.Record {
	source := job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler}
	for {
		value, _ := json.Marshal(reject) // strings and integers cannot fail
		record := b.Record(Rejects, source, reject.Cluster, value)
		longer := &reject.Line
		if len(reject.Reason) > len(reject.Line) {
			longer = &reject.Reason
		}
		if b.fits(record) || len(*longer) <= 1 {
			return record
		}
		*longer = (*longer)[:len(*longer)/2]
	}
}

// sourceHeaders name the source of a message, so that readers can filter without parsing.
func sourceHeaders(s job.Source) []kgo.RecordHeader {
	return []kgo.RecordHeader{
		{Key: "cluster", Value: []byte(s.Cluster)},
		{Key: "scheduler", Value: []byte(s.Scheduler)},
	}
}

// SourceOf reads the headers that sourceHeaders wrote.
func SourceOf(r *kgo.Record) (source job.Source) {
	for _, h := range r.Headers {
		switch h.Key {
		case "cluster":
			source.Cluster = string(h.Value)
		case "scheduler":
			source.Scheduler = string(h.Value)
		}
	}
	return source
}

// lineHeaders are the Kafka headers that go with the line's text.
func lineHeaders(l *wire.Line) []kgo.RecordHeader {
	headers := []kgo.RecordHeader{
		{Key: "version", Value: strconv.AppendInt(nil, wire.Version, 10)},
		{Key: "kind", Value: []byte(l.Kind)},
		{Key: "cluster", Value: []byte(l.Cluster)},
		{Key: "scheduler", Value: []byte(l.Scheduler)},
		{Key: "file", Value: []byte(l.File)},
		{Key: "name", Value: []byte(l.Name)},
		{Key: "offset", Value: strconv.AppendInt(nil, l.Offset, 10)},
		{Key: "timezone", Value: []byte(l.Timezone)},
	}
	if l.Kind == wire.KindOversize {
		headers = append(headers, kgo.RecordHeader{Key: "length", Value: strconv.AppendInt(nil, l.Length, 10)})
	}
	return headers
}

// ReadLine decodes a record of the raw topic.
func ReadLine(r *kgo.Record) (wire.Line, error) {
	line := wire.Line{Text: r.Value, Seq: r.Offset}
	var version int64
	for _, h := range r.Headers {
		var err error
		switch h.Key {
		case "version":
			version, err = strconv.ParseInt(string(h.Value), 10, 64)
		case "kind":
			line.Kind = wire.Kind(h.Value)
		case "cluster":
			line.Cluster = strings.ToValidUTF8(string(h.Value), "?")
		case "scheduler":
			line.Scheduler = strings.ToValidUTF8(string(h.Value), "?")
		case "file":
			line.File = job.FileID(h.Value)
		case "name":
			line.Name = string(h.Value)
		case "offset":
			line.Offset, err = strconv.ParseInt(string(h.Value), 10, 64)
		case "timezone":
			line.Timezone = string(h.Value)
		case "length":
			line.Length, err = strconv.ParseInt(string(h.Value), 10, 64)
		}
		if err != nil {
			return line, fmt.Errorf("header %s: %w", h.Key, err)
		}
	}
	if version > wire.Version {
		return line, wire.NewerFormatError{Version: version}
	}
	lacksFile := line.File == "" && line.Kind != wire.KindAdopted && line.Kind != wire.KindAmendment
	if version == 0 || line.Cluster == "" || lacksFile {
		return line, fmt.Errorf("the message at offset %d of %s lacks the headers that qstream produce writes",
			r.Offset, r.Topic)
	}
	return line, nil
}
