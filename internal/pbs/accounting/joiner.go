package accounting

import (
	"errors"
	"fmt"
	"strings"
)

// MaxRecordBytes is the longest record that passes through the pipeline.
const MaxRecordBytes = 8 << 20

// A cut account would otherwise swallow every record up to the next one that has an account.
const maxLookAlikes = 16

var (
	// ErrTooLong refuses a record over the limit.
	ErrTooLong = fmt.Errorf("the record is longer than the limit of %d MB", MaxRecordBytes>>20)
	errCut     = errors.New("the record is cut short")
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

// Joiner makes records of a file's lines. A record has several if a user's text holds newlines.
// The joiner judges by content alone whether a record is whole, so the result does not depend on
// when lines arrive. Its exported fields are for checkpoints.
type Joiner struct {
	// Held are the lines so far of a record that is not whole.
	Held []Line
	// Quote is the one that is still open in them, or 0. InAccount says that it is the account's.
	Quote     byte
	InAccount bool
	// Size is the length of the held record, and Reread the bytes of all attempts to parse it.
	// LookAlikes counts its lines that look like records of their own.
	Size, Reread, LookAlikes int

	// entry is reused for each record, as is the room of its attributes.
	entry *Entry
}

// Add takes the next line, and emits the entries that it completes. Each is valid only during that
// call, and the line's text need not outlast Add.
func (j *Joiner) Add(line Line, emit func(*Entry)) {
	if cut := j.cutPoint(line.Text); cut > 0 {
		j.Flush(emit)
		emit(&Entry{Line: Line{Text: Clean(line.Text[:cut]), Offset: line.Offset, Seq: line.Seq}, Err: errCut})
		line.Text = line.Text[cut:]
		line.Offset += int64(cut)
	}
	line.Text = Clean(line.Text)
	j.add(line, emit)
}

// cutPoint finds where a restarted server began a record after one that a crash had cut. It is 0 for a sound line.
func (j *Joiner) cutPoint(text string) int {
	content := text
	if text != "" && !isDigit(text[0]) {
		content = strings.TrimLeft(text, "\x00\ufeff")
	}
	cut := recordAfterZeros(content)
	if cut == 0 && len(j.Held) == 0 {
		cut = secondRecord(content)
	}
	if cut == 0 {
		return 0
	}
	return len(text) - len(content) + cut
}

func (j *Joiner) add(line Line, emit func(*Entry)) {
	for len(j.Held) > 0 && !j.continuedBy(line.Text) {
		j.release(emit)
	}
	switch {
	case len(j.Held) > 0:
		j.extend(line, emit)
	case strings.TrimSpace(line.Text) == "":
	case !j.emitIfWhole(line, emit):
		j.hold(line)
		j.Size = len(line.Text)
	}
}

func (j *Joiner) hold(line Line) {
	line.Text = strings.Clone(line.Text)
	j.Held = append(j.Held, line)
}

// extend adds a line to the held record.
func (j *Joiner) extend(line Line, emit func(*Entry)) {
	j.hold(line)
	j.Size += len("\n") + len(line.Text)
	if j.Size > MaxRecordBytes || j.Reread > maxRereading {
		entry := Entry{Line: j.joined(), Err: ErrTooLong}
		*j = Joiner{}
		emit(&entry)
	} else if j.mightEndWith(line.Text) {
		j.Reread += j.Size
		j.emitIfWhole(j.joined(), emit)
	}
}

// emitIfWhole emits a record, or the reason why a text is none. Of one that is not whole it notes what is open.
func (j *Joiner) emitIfWhole(line Line, emit func(*Entry)) (emitted bool) {
	if j.entry == nil {
		j.entry = &Entry{}
	}
	entry := j.entry
	entry.Line = line
	entry.Record, entry.Err = parseInto(line.Text, entry.Record.Attrs)
	if entry.Err == nil && !entry.Record.isWhole(line.Text) {
		j.Quote = entry.Record.openQuote
		j.InAccount = entry.Record.inAccount
		return false
	}
	*j = Joiner{entry: entry}
	emit(entry)
	return true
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
	j.entry = nil
}

// release emits the held record if no more than an editor's trimming is amiss. Otherwise it
// rejects the first line, and gives the others a second chance.
func (j *Joiner) release(emit func(*Entry)) {
	held := j.Held
	entry := Entry{Line: j.joined()}
	*j = Joiner{}
	entry.Text = strings.TrimRight(entry.Text, "\n")
	entry.Record, entry.Err = Parse(entry.Text)
	if entry.Err == nil && entry.Record.isUsable() {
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
