package accounting

import "strings"

// longestSkimmed is too short for a line to pass any of the parser's limits.
const longestSkimmed = 16 << 10

// Skim emits the same entries as Add, at a tenth of the cost for a caller that wants few of them.
// Most records then have only their header, and [Entry.Event] reads the rest.
func (j *Joiner) Skim(line Line, emit func(*Entry)) {
	if len(j.Held) > 0 {
		j.Add(line, emit)
		return
	}
	record, body, err := parseHeader(line.Text)
	if err != nil || !isPlainlyWhole(record.Type, body) {
		j.Add(line, emit)
		return
	}
	if j.entry == nil {
		j.entry = &Entry{}
	}
	record.Attrs = j.entry.Record.Attrs[:0]
	record.unread = body
	*j.entry = Entry{Line: line, Record: record}
	emit(j.entry)
}

// isPlainlyWhole is true only of bodies that Add would take as they are. It need not be true of all of those.
func isPlainlyWhole(kind byte, body string) bool {
	mayHoldAnother := strings.IndexByte(body, ';') >= 0 || strings.IndexByte(body, 0) >= 0
	if len(body) > longestSkimmed || mayHoldAnother || !strings.HasPrefix(body, "user=") {
		return false
	}
	rest, isPlain := afterQuotes(body)
	if !isPlain || strings.HasSuffix(body, "\r") {
		return false
	}
	switch kind {
	case 'Q', 'S':
		lastWord := rest[strings.LastIndexByte(rest, ' ')+1:]
		return strings.HasSuffix(body, " ") || strings.HasPrefix(lastWord, assigned) && keyLength(lastWord) > 0
	case 'E':
		_, end, _ := strings.Cut(rest, " end=")
		return end != "" && isDigit(end[0])
	}
	return false
}

// afterQuotes returns what follows the account, if no other quote is in a body.
func afterQuotes(body string) (rest string, isPlain bool) {
	if strings.IndexByte(body, '\'') >= 0 {
		return "", false
	}
	before, quoted, hasQuote := strings.Cut(body, `"`)
	if !hasQuote {
		return body, true
	}
	_, rest, _ = strings.Cut(quoted, `"`)
	isAccount := strings.HasSuffix(before, " account=") && strings.HasPrefix(rest, " project=")
	return rest, isAccount && strings.IndexByte(rest, '"') < 0
}

// complete reads the attributes of a record that was skimmed.
func (r *Record) complete() {
	if body := r.unread; body != "" {
		r.unread = ""
		_ = r.parseAttrs(Clean(body)) // it is too short to fail
	}
}

// MayBeRerun is false for the end of a job's first run. A user's text can make it true.
func MayBeRerun(record string) bool {
	at := strings.LastIndex(record, " run_count=")
	if at < 0 {
		return false
	}
	count, _, _ := strings.Cut(record[at+len(" run_count="):], " ")
	return count != "1"
}

// Parser reads whole records one after the other, in the same memory.
type Parser struct{ entry Entry }

// Entry takes the text of an entry that a [Joiner] has emitted. The result is valid until the next call.
func (p *Parser) Entry(text string) *Entry {
	p.entry.Text = Clean(text)
	p.entry.Record, _ = parseInto(p.entry.Text, p.entry.Record.Attrs) // the joiner has judged it
	return &p.entry
}
