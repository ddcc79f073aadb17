package accounting

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// MaxRecordBytes is the longest record that passes through the pipeline.
const MaxRecordBytes = 8 << 20

// A cut account would otherwise swallow every record up to the next one that has an account.
const maxLookAlikes = 16

var (
	// ErrTooLong refuses a record over the limit.
	ErrTooLong = fmt.Errorf("the record is longer than the limit of %d MB", MaxRecordBytes>>20)
	errCut     = errors.New("the record is cut short")

	header = regexp.MustCompile(`\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];`)
)

// Line is a line of a file, without its newline.
type Line struct {
	Text   string
	Offset int64
	// Seq is the caller's number for the line.
	Seq int64
}

// Entry is a record, or text that is none and the reason. It has the offset of its first line and the Seq of its last.
type Entry struct {
	Line
	Record Record
	Err    error
}

// Joiner makes records of a file's lines. It judges by content alone whether a record is
// whole, so the result does not depend on when lines arrive. Its fields are for checkpoints.
type Joiner struct {
	Held      []Line
	Quote     byte
	InAccount bool

	Size, Reread, LookAlikes int

	room job.Attrs
}

// Add takes the next line, and emits the entries that it completes. Their attributes are valid only during that call.
func (j *Joiner) Add(line Line, emit func(*Entry)) {
	if cut := j.cutPoint(line.Text); cut > 0 {
		j.Flush(emit)
		emit(&Entry{Line: Line{Clean(line.Text[:cut]), line.Offset, line.Seq}, Err: errCut})
		line.Text, line.Offset = line.Text[cut:], line.Offset+int64(cut)
	}
	line.Text = Clean(line.Text)
	j.add(line, emit)
}

// cutPoint finds where a restarted server began a record after one that a crash had cut.
func (j *Joiner) cutPoint(text string) int {
	content := strings.TrimLeft(text, "\x00\ufeff")
	lead := len(text) - len(content)
	if strings.IndexByte(content, 0) >= 0 {
		after := strings.LastIndexByte(strings.TrimRight(content, "\x00"), 0) + 1
		if _, isRecord := parseStamp(content[after:]); isRecord && after > 0 {
			return lead + after
		}
	}
	if _, isRecord := parseStamp(content); len(j.Held) > 0 || content == "" || isRecord && strings.Count(content, ";") <= 3 {
		return 0
	}
	// A stamp holds a blank, so in a user's text it would come after a quote.
	if match := header.FindStringIndex(content[1:]); match != nil && !strings.ContainsAny(content[:1+match[0]], `"'`) {
		return lead + 1 + match[0]
	}
	return 0
}

func (j *Joiner) add(line Line, emit func(*Entry)) {
	for len(j.Held) > 0 && !j.continuedBy(line.Text) {
		j.release(emit)
	}
	if len(j.Held) == 0 && strings.TrimSpace(line.Text) == "" {
		return
	}
	entry := Entry{Line: line}
	if len(j.Held) > 0 {
		j.Held, j.Size = append(j.Held, line), j.Size+1+len(line.Text)
		if j.Size > MaxRecordBytes || j.Reread > maxRereading {
			entry = Entry{Line: j.joined(), Err: ErrTooLong}
			*j = Joiner{}
			emit(&entry)
			return
		}
		if !j.mightEndWith(line.Text) {
			return
		}
		entry.Line, j.Reread = j.joined(), j.Reread+j.Size
	}
	entry.Record, entry.Err = parseInto(entry.Text, j.room)
	if entry.Err != nil || entry.Record.isWhole(entry.Text) {
		*j = Joiner{room: entry.Record.Attrs}
		emit(&entry)
		return
	}
	if len(j.Held) == 0 {
		j.Held, j.Size = []Line{line}, len(line.Text)
	}
	j.Quote, j.InAccount = entry.Record.openQuote, entry.Record.inAccount
}

// continuedBy decides whether a line belongs to the held record. One that looks like a record
// can only be inside quotes, since a stamp holds a blank.
func (j *Joiner) continuedBy(text string) bool {
	if _, _, err := parseHeader(text); err != nil {
		return true
	}
	if j.Quote == 0 {
		return false
	}
	before, _, hasQuote := strings.Cut(text, string(j.Quote))
	closes := hasQuote && !strings.HasSuffix(before, "=")
	if j.InAccount {
		j.LookAlikes++
		return closes || !hasQuote && j.LookAlikes <= maxLookAlikes
	}
	// The held quote may be a bare value's own, so a real record must not be taken for its end.
	return closes && !strings.Contains(before, " ctime=")
}

func (j *Joiner) mightEndWith(text string) bool {
	if j.InAccount {
		return strings.Contains(text, `"`)
	}
	return strings.ContainsAny(text, ` "'`)
}

// Flush gives up waiting for the rest of a record, as at the end of a file.
func (j *Joiner) Flush(emit func(*Entry)) {
	for len(j.Held) > 0 {
		j.release(emit)
	}
	j.room = nil
}

// release emits the held record if no more than an editor's trimming is amiss. Otherwise it
// rejects the first line, and gives the others a second chance.
func (j *Joiner) release(emit func(*Entry)) {
	held, entry := j.Held, Entry{Line: j.joined()}
	*j = Joiner{}
	entry.Text = strings.TrimRight(entry.Text, "\n")
	if entry.Record, entry.Err = Parse(entry.Text); entry.Err == nil && entry.Record.isUsable() {
		emit(&entry)
		return
	}
	emit(&Entry{Line: held[0], Err: errCut})
	for _, line := range held[1:] {
		j.add(line, emit)
	}
}

func (j *Joiner) joined() Line {
	texts := make([]string, len(j.Held))
	for i, line := range j.Held {
		texts[i] = line.Text
	}
	return Line{Text: strings.Join(texts, "\n"), Offset: j.Held[0].Offset, Seq: j.Held[len(j.Held)-1].Seq}
}

// isWhole looks for what the server writes last in a record that describes a job.
func (r *Record) isWhole(text string) bool {
	if r.openQuote != 0 {
		return false
	}
	if !r.describesJob() {
		return true
	}
	switch r.Type {
	case 'Q', 'S', 'c', 's':
		return strings.HasSuffix(text, " ") || strings.HasPrefix(r.Attrs[len(r.Attrs)-1].Key, assigned)
	case 'E', 'R':
		return r.Attrs.Get("end") != ""
	case 'u', 'e':
		return r.Attrs.Get("session") != "" || r.Attrs.Get("run_count") != ""
	}
	return true
}

func (r *Record) isUsable() bool {
	closesRun := r.describesJob() && (r.Type == 'E' || r.Type == 'R')
	return !r.inAccount && (!closesRun || r.Attrs.Get("end") != "" || r.Attrs.Get("Exit_status") != "")
}

func (r *Record) describesJob() bool { return len(r.Attrs) > 0 && r.Attrs[0].Key == "user" }
