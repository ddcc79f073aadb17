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
	files  map[sourceFile]*surveyed
	newest map[job.Source]string
	late   map[job.Source][]*surveyed
}

type sourceFile struct {
	job.Source
	id job.FileID
}

type surveyed struct {
	id   job.FileID
	next int64
	// tail is the length of the unterminated line at next.
	tail int
	// The file's late lines lie within these offsets of the raw topic. With none, to is 0.
	from, to int64
}

func newLatecomers() *latecomers {
	return &latecomers{files: map[sourceFile]*surveyed{}, newest: map[job.Source]string{}, late: map[job.Source][]*surveyed{}}
}

// note takes each line, in the topic's order.
func (l *latecomers) note(line *wire.Line) {
	key := sourceFile{line.Source, line.File}
	file := l.files[key]
	if file == nil {
		file = &surveyed{id: line.File}
		l.files[key] = file
	}
	switch {
	case line.Offset < file.next:
		return
	case line.Kind == wire.KindTail:
		file.tail = max(file.tail, len(line.Text))
	default:
		file.next, file.tail = line.End().Offset, 0
	}
	if stamp := line.File.Stamp(); stamp >= l.newest[line.Source] {
		l.newest[line.Source] = stamp
		return
	}
	if file.to == 0 {
		late := l.late[line.Source]
		place, _ := slices.BinarySearchFunc(late, file.id, func(f *surveyed, id job.FileID) int { return cmp.Compare(f.id, id) })
		file.from, l.late[line.Source] = line.Seq, slices.Insert(late, place, file)
	}
	file.to = line.Seq + 1
}

// takeBefore returns the oldest file with late lines that belong before a line, once, or else nil.
func (l *latecomers) takeBefore(line *wire.Line) *surveyed {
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
