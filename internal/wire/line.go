// Package wire defines what the stages say to each other through Kafka: the
// raw topic's lines, and the messages of the private topics.
package wire

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Version is the format of the raw topic's headers and of the private messages.
const Version = 1

// MaxRecordBytes is the longest record that passes through the pipeline.
const MaxRecordBytes = 8 << 20

// Source is one PBS server's log. Everything that is ordered, is ordered within a source.
type Source struct {
	Cluster   string `json:"cluster"`
	Scheduler string `json:"scheduler"`
}

// Name is the form of a cluster's or scheduler's name, which becomes part of the names of groups and indices.
var Name = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$`)

// IsValid reports whether both names have that form.
func (s Source) IsValid() bool { return Name.MatchString(s.Cluster) && Name.MatchString(s.Scheduler) }

func (s Source) String() string { return s.Cluster + "/" + s.Scheduler }

// FileID names a log file by its first line: that line's stamp, then its hash,
// as in 20261225T173515-0123456789abcdef. So ids sort as the files were written.
type FileID string

// Stamp is the part of the id that orders files.
func (id FileID) Stamp() string {
	stamp, _, _ := strings.Cut(string(id), "-")
	return stamp
}

// Position is a place between two lines of a source's log. The zero Position is before everything.
type Position struct {
	File FileID `json:"file"`
	// Name is the file's base name when it was read.
	Name string `json:"name"`
	// Offset counts the bytes before this place, after decompression.
	Offset int64 `json:"offset"`
}

// Before reports whether p comes earlier in the log than q.
func (p Position) Before(q Position) bool {
	return p.File < q.File || p.File == q.File && p.Offset < q.Offset
}

// Kind says what a message of the raw topic holds.
type Kind string

const (
	// KindLine is a line of the log, without its newline.
	KindLine Kind = "line"
	// KindTail is the end of a finished file that lacks its last newline.
	KindTail Kind = "tail"
	// KindOversize is the beginning of a line that is longer than MaxRecordBytes.
	KindOversize Kind = "oversize"
	// KindAdopted is a job document taken over from EDH's index. It has no position.
	KindAdopted Kind = "adopted"
)

// Line is one message of the raw topic.
type Line struct {
	Source
	// Position is where the line begins.
	Position
	Kind     Kind
	Timezone string
	Text     []byte
	// Length is that of the whole line, without its newline. Only KindOversize needs it.
	Length int64
	// Seq is the offset in the raw topic, once the line has one.
	Seq int64
}

// End is the position after the line.
func (l *Line) End() Position {
	end := l.Position
	switch l.Kind {
	case KindOversize:
		end.Offset += l.Length + 1
	case KindLine:
		end.Offset += int64(len(l.Text)) + 1
	case KindTail:
		end.Offset += int64(len(l.Text))
	case KindAdopted:
	}
	return end
}

// Headers are the Kafka headers that go with the line's text.
func (l *Line) Headers() []kgo.RecordHeader {
	headers := []kgo.RecordHeader{
		{Key: "version", Value: strconv.AppendInt(nil, Version, 10)},
		{Key: "kind", Value: []byte(l.Kind)},
		{Key: "cluster", Value: []byte(l.Cluster)},
		{Key: "scheduler", Value: []byte(l.Scheduler)},
		{Key: "file", Value: []byte(l.File)},
		{Key: "name", Value: []byte(l.Name)},
		{Key: "offset", Value: strconv.AppendInt(nil, l.Offset, 10)},
		{Key: "timezone", Value: []byte(l.Timezone)},
	}
	if l.Kind == KindOversize {
		headers = append(headers, kgo.RecordHeader{Key: "length", Value: strconv.AppendInt(nil, l.Length, 10)})
	}
	return headers
}

// NewerFormatError means that a later release wrote a message. Skipping it would lose data, so the reader stops.
type NewerFormatError struct{ Version int64 }

func (e NewerFormatError) Error() string {
	return fmt.Sprintf("a message has format version %d, and this release reads up to %d; upgrade this copy of qstream", e.Version, Version)
}

// ReadLine decodes a record of the raw topic.
func ReadLine(r *kgo.Record) (Line, error) {
	line := Line{Text: r.Value, Seq: r.Offset}
	var version int64
	for _, h := range r.Headers {
		var err error
		switch h.Key {
		case "version":
			version, err = strconv.ParseInt(string(h.Value), 10, 64)
		case "kind":
			line.Kind = Kind(h.Value)
		case "cluster":
			line.Cluster = strings.ToValidUTF8(string(h.Value), "?")
		case "scheduler":
			line.Scheduler = strings.ToValidUTF8(string(h.Value), "?")
		case "file":
			line.File = FileID(h.Value)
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
	if version > Version {
		return line, NewerFormatError{version}
	}
	if version == 0 || line.Cluster == "" || line.File == "" && line.Kind != KindAdopted {
		return line, fmt.Errorf("the message at offset %d of %s lacks the headers that qstream produce writes", r.Offset, r.Topic)
	}
	return line, nil
}
