// Package wire defines what the stages say to each other through Kafka: the
// raw topic's lines, and the messages of the private topics.
package wire

import (
	"fmt"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Version is the format of the raw topic's headers and of the private messages.
const Version = 1

// SampleBytes of a line that is too long are kept, which is enough to tell whose it is.
const SampleBytes = 1 << 10

// Kind says what a message of the raw topic holds.
type Kind string

const (
	// KindLine is a line of the log, without its newline.
	KindLine Kind = "line"
	// KindTail is the end of a finished file that lacks its last newline.
	KindTail Kind = "tail"
	// KindOversize is the beginning of a line that is longer than MaxRecordBytes, or than the topic takes.
	KindOversize Kind = "oversize"
	// KindAdopted is a job document taken over from EDH's index. It has no position.
	KindAdopted Kind = "adopted"
	// KindAmendment is an Amendment. It has no position either.
	KindAmendment Kind = "amendment"
)

// Line is one message of the raw topic.
type Line struct {
	job.Source
	// Position is where the line begins.
	job.Position
	Kind     Kind
	Timezone string
	Text     []byte
	// Length is that of the whole line, without its newline. Only KindOversize needs it.
	Length int64
	// Seq is the offset in the raw topic, once the line has one.
	Seq int64
}

// End is the position after the line.
func (l *Line) End() job.Position {
	end := l.Position
	switch l.Kind {
	case KindOversize:
		end.Offset += l.Length + 1
	case KindLine:
		end.Offset += int64(len(l.Text)) + 1
	case KindTail:
		end.Offset += int64(len(l.Text))
	case KindAdopted, KindAmendment:
	}
	return end
}

// NewerFormatError means that a later release wrote a message. Skipping it would lose data, so the reader stops.
type NewerFormatError struct{ Version int64 }

func (e NewerFormatError) Error() string {
	const format = "a message has format version %d, and this release reads up to %d; upgrade this copy of qstream"
	return fmt.Sprintf(format, e.Version, Version)
}
