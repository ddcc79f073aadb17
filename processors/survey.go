package processors

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// survey finds where the raw topic is not simply the log: files that were restored after newer ones,
// beginnings that were sent again after the rest, lines that were taken for a file's end while it was still
// being copied, and files that were forgotten. The live processor must take lines as they come.
// History can put them right, and so agrees with convert.
type survey struct {
	sources map[job.Source]*surveyedSource
}

type surveyedSource struct {
	files map[job.FileID]*surveyedFile
	// newest is the stamp of the newest file so far, and late has the files with late lines, oldest first.
	newest    string
	late      []*surveyedFile
	forgotten map[job.FileID]bool
	// amended is the offset of the latest amendment that forgot or restored a file, or 0.
	amended int64
	// amendments has the offset of each, of whatever kind.
	amendments []int64
	// needsOrdering says that any of these things was found.
	needsOrdering bool
}

type surveyedFile struct {
	id           job.FileID
	name, server string
	// These are offsets in the file: of its lowest line, of the one from which on it came without a gap,
	// and after its highest.
	lowest, unbroken, next int64
	// tail is the length of the unterminated line at next.
	tail int
	// late has the lines that came after those of a newer file, and head those that belong before unbroken.
	late, head stretch
	// These are offsets of the raw topic: of its first line there, and of the amendment that forgot it.
	firstSeq, forgottenAt int64
}

// stretch is some offsets of the raw topic. In an empty one, to is 0.
type stretch struct{ from, to int64 }

func newSurvey() *survey { return &survey{sources: map[job.Source]*surveyedSource{}} }

func (s *survey) of(source job.Source) *surveyedSource {
	if s.sources[source] == nil {
		s.sources[source] = &surveyedSource{files: map[job.FileID]*surveyedFile{}, forgotten: map[job.FileID]bool{}}
	}
	return s.sources[source]
}

// note takes each line, in the topic's order.
func (s *survey) note(line *wire.Line) error {
	source := s.of(line.Source)
	if line.Kind == wire.KindAmendment {
		return source.amend(line)
	}
	file := source.file(line)
	if line.Kind == wire.KindAdopted {
		return nil
	}
	hadTail := file.tail > 0
	isNew := file.advance(line)
	if isNew {
		source.noteOrder(file, line)
	}
	if file.late.to > 0 || file.head.to > 0 || hadTail && isNew {
		source.needsOrdering = true
	}
	return nil
}

func (s *surveyedSource) amend(line *wire.Line) error {
	s.amendments = append(s.amendments, line.Seq)
	amendment, err := readAmendment(line)
	for _, id := range amendment.Forget {
		s.forgotten[id] = true
		if file := s.files[id]; file != nil {
			file.forgottenAt = line.Seq
		}
	}
	for _, id := range amendment.Restore {
		delete(s.forgotten, id)
	}
	if len(amendment.Forget)+len(amendment.Restore) > 0 {
		s.amended = line.Seq
		s.needsOrdering = true
	}
	return err
}

func idOf(line *wire.Line) job.FileID {
	if line.Kind == wire.KindAdopted {
		return wire.AdoptedFile
	}
	return line.File
}

func (s *surveyedSource) file(line *wire.Line) *surveyedFile {
	id := idOf(line)
	file := s.files[id]
	if file == nil {
		file = &surveyedFile{id: id, name: line.Name, lowest: line.Offset, firstSeq: line.Seq}
		file.head.from = line.Seq
		s.files[id] = file
	}
	if file.server == "" && line.Kind != wire.KindAdopted {
		file.server = accounting.ServerOf(string(line.Text))
	}
	return file
}

// advance reports whether a line lies beyond all that came before.
func (f *surveyedFile) advance(line *wire.Line) bool {
	if line.Offset < f.lowest {
		f.lowest = line.Offset
		f.head.from = line.Seq
	}
	if line.Offset > f.next {
		f.unbroken = line.Offset
	}
	switch {
	case line.Offset < f.unbroken:
		f.head.to = line.Seq + 1
		return false
	case line.Offset < f.next: // a repeat
		return false
	case line.Kind == wire.KindTail:
		f.tail = max(f.tail, len(line.Text))
	default:
		f.next = line.End().Offset
		f.tail = 0
	}
	return true
}

func (s *surveyedSource) noteOrder(file *surveyedFile, line *wire.Line) {
	if stamp := line.File.Stamp(); stamp >= s.newest {
		s.newest = stamp
		return
	}
	if file.late.to == 0 {
		file.late.from = line.Seq
		s.late = append(s.late, file)
		slices.SortFunc(s.late, func(a, b *surveyedFile) int { return cmp.Compare(a.id, b.id) })
	}
	file.late.to = line.Seq + 1
}

// takeLateBefore returns the oldest file with late lines that belong before a line, once, or else nil.
func (s *surveyedSource) takeLateBefore(line *wire.Line) *surveyedFile {
	for len(s.late) > 0 && s.late[0].id.Stamp() < line.File.Stamp() {
		file := s.late[0]
		s.late = s.late[1:]
		if !s.forgotten[file.id] {
			return file
		}
	}
	return nil
}

// takeHead returns where the beginning of a line's file lies, once, if that came after the rest.
func (s *surveyedSource) takeHead(line *wire.Line) (head stretch, before int64) {
	file := s.files[line.File]
	if file == nil {
		return stretch{}, 0
	}
	head = file.head
	file.head = stretch{}
	return head, file.unbroken
}

// isCut reports whether a line is a file's tail of which more came later.
func (s *surveyedSource) isCut(line *wire.Line) bool {
	if line.Kind != wire.KindTail {
		return false
	}
	file := s.files[line.File]
	return file != nil && (line.Offset < file.next || line.Offset == file.next && len(line.Text) < file.tail)
}
