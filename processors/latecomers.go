package processors

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// latecomers finds where the raw topic's order is not the log's: files that were restored after newer
// ones, and lines that were taken for a file's end while it was still being copied. The live processor
// must take these as they come. History can put them right, and so agrees with convert.
type latecomers struct {
	files map[sourceFile]*surveyedFile
	// newest has the stamp of each source's newest file so far, and late its files with late lines, oldest first.
	newest map[job.Source]string
	late   map[job.Source][]*surveyedFile
}

type sourceFile struct {
	job.Source
	id job.FileID
}

type surveyedFile struct {
	id   job.FileID
	next int64
	// tail is the length of the unterminated line at next.
	tail int
	// The file's late lines lie within these offsets of the raw topic. With none, lateTo is 0.
	lateFrom, lateTo int64
}

func newLatecomers() *latecomers {
	return &latecomers{
		files:  map[sourceFile]*surveyedFile{},
		newest: map[job.Source]string{},
		late:   map[job.Source][]*surveyedFile{},
	}
}

// note takes each line, in the topic's order.
func (l *latecomers) note(line *wire.Line) {
	key := sourceFile{line.Source, line.File}
	file := l.files[key]
	if file == nil {
		file = &surveyedFile{id: line.File}
		l.files[key] = file
	}
	switch {
	case line.Offset < file.next: // a repeat
		return
	case line.Kind == wire.KindTail:
		file.tail = max(file.tail, len(line.Text))
	default:
		file.next = line.End().Offset
		file.tail = 0
	}
	if stamp := line.File.Stamp(); stamp >= l.newest[line.Source] {
		l.newest[line.Source] = stamp
		return
	}
	if file.lateTo == 0 {
		file.lateFrom = line.Seq
		l.late[line.Source] = append(l.late[line.Source], file)
		slices.SortFunc(l.late[line.Source], func(a, b *surveyedFile) int { return cmp.Compare(a.id, b.id) })
	}
	file.lateTo = line.Seq + 1
}

// takeBefore returns the oldest file with late lines that belong before a line, once, or else nil.
func (l *latecomers) takeBefore(line *wire.Line) *surveyedFile {
	late := l.late[line.Source]
	if len(late) == 0 || late[0].id.Stamp() >= line.File.Stamp() {
		return nil
	}
	l.late[line.Source] = late[1:]
	return late[0]
}

// isCut reports whether a line is a file's tail of which more came later.
func (l *latecomers) isCut(line *wire.Line) bool {
	if line.Kind != wire.KindTail {
		return false
	}
	file := l.files[sourceFile{line.Source, line.File}]
	return file != nil && (line.Offset < file.next || line.Offset == file.next && len(line.Text) < file.tail)
}
