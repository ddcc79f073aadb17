// Package accounting reads the accounting log, and knows all that OpenPBS, PBS Pro and Torque say
// differently. A [Joiner] makes records of lines, and [Entry.Event] says what a record means.
//
// PBS escapes nothing, so a user's text can look like the server's own. Each
// rule here leans on something that the server always writes.
package accounting

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/qstream-hpc/qstream/internal/job"
)

// The prefixes of the keys that name resources.
const (
	Requested = "Resource_List."
	Used      = "resources_used."
	assigned  = "resource_assigned."
)

// Record is one entry of the log.
type Record struct {
	// Stamp is the wall clock of the server, held as if it were UTC. Clock turns it into an instant.
	Stamp time.Time
	Type  byte
	ID    string
	// Attrs are in the order of the log, each key once. A prose record has Text instead.
	Attrs job.Attrs
	Text  string

	// openQuote began a value and has not been closed. The rest may be on the next line.
	openQuote byte
	inAccount bool
	// unread is the body of a record that was skimmed.
	unread string
}

// Parse reads one record, which may hold newlines. Its strings are parts of text.
func Parse(text string) (Record, error) { return parseInto(text, nil) }

// parseInto reuses the room of an earlier record's attributes.
func parseInto(text string, room job.Attrs) (Record, error) {
	record, body, err := parseHeader(text)
	if err != nil {
		return record, err
	}
	record.Attrs = room[:0]
	if keyLength(strings.TrimLeft(body, " ")) == 0 {
		record.Text = strings.TrimSpace(body)
		return record, nil
	}
	err = record.parseAttrs(body)
	return record, err
}

var errNoStamp = errors.New("the line does not begin with a stamp, MM/DD/YYYY HH:MM:SS")

func parseHeader(text string) (record Record, body string, err error) {
	var ok bool
	if record.Stamp, ok = parseStamp(text); !ok {
		return record, "", errNoStamp
	}
	kind, rest, hasKind := strings.Cut(text[len(stampShape):], ";")
	record.ID, body, ok = strings.Cut(rest, ";")
	switch {
	case !hasKind || !ok:
		return record, "", errors.New("the line ends before its type and id do")
	case len(kind) != 1 || !isLetter(kind[0]):
		const hint = "is this a server log rather than an accounting log?"
		return record, "", fmt.Errorf("the type is %.20q and not one letter; %s", kind, hint)
	case !isID(record.ID):
		return record, "", fmt.Errorf("%.40q is not an id", record.ID)
	}
	record.Type = kind[0]
	return record, body, nil
}

func isID(text string) bool {
	return text != "" && len(text) <= 300 && !strings.Contains(text, " ") && !strings.Contains(text, "\n")
}

// Stamp returns the wall clock time of a line that begins as a record does.
func Stamp(line string) (time.Time, bool) {
	record, _, err := parseHeader(Clean(line))
	return record.Stamp, err == nil
}

// ServerOf returns the server's name in a line's job id, or "".
func ServerOf(line string) string {
	record, _, err := parseHeader(line)
	if err != nil {
		return ""
	}
	_, server, _ := strings.Cut(record.ID, ".")
	return strings.Clone(server)
}

// Clean removes what crashes and editors put round a line, and makes it UTF-8.
func Clean(line string) string {
	line = strings.TrimPrefix(strings.TrimLeft(line, "\x00"), "\ufeff")
	if strings.HasSuffix(line, "\r") || strings.HasSuffix(line, "\x00") {
		line = strings.TrimRight(line, "\x00\r")
	}
	if utf8.ValidString(line) { // many times as fast as ToValidUTF8
		return line
	}
	return strings.ToValidUTF8(line, "\ufffd")
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
