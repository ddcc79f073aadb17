package wire

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
)

// lineLength is how many documents may wait behind one that could yet be corrected, before they overtake it.
const lineLength = 4096

var runIDSeed = maphash.MakeSeed()

// Settler passes on one document for each run: the one that an index would end up with.
// It is for output that cannot take a correction back, such as a file or a sum.
//
// Documents keep their order, except for those that stay in doubt for long.
type Settler struct {
	out func(Document)
	// line has the documents that wait for one before them, and aside those that have been overtaken.
	line  []*waiting
	aside map[string]*waiting
	// inLine finds the line's documents by run, and passed has a hash of each run that has gone out.
	inLine map[string]*waiting
	passed map[uint64]struct{}
	added  int64
}

type waiting struct {
	Document
	place      int64
	isReplaced bool
}

// NewSettler returns one that passes documents to out.
func NewSettler(out func(Document)) *Settler {
	return &Settler{
		out:    out,
		aside:  map[string]*waiting{},
		inLine: map[string]*waiting{},
		passed: map[uint64]struct{}{},
	}
}

// Add takes the next document.
func (s *Settler) Add(document Document) {
	for _, runID := range document.Settles {
		s.settle(runID)
	}
	if s.admit(&document) {
		s.added++
		next := &waiting{Document: document, place: s.added}
		s.line = append(s.line, next)
		s.inLine[document.RunID] = next
	}
	s.advance()
}

// Finish passes on all that is left. Nothing may be added after it.
func (s *Settler) Finish() {
	left := slices.AppendSeq(slices.Collect(maps.Values(s.aside)), maps.Values(s.inLine))
	slices.SortFunc(left, func(a, b *waiting) int { return cmp.Compare(a.place, b.place) })
	for _, next := range left {
		s.pass(next)
	}
}

// admit reports whether a document is news, and withdraws the one that it replaces.
func (s *Settler) admit(document *Document) bool {
	if _, hasPassed := s.passed[maphash.String(runIDSeed, document.RunID)]; hasPassed {
		return false
	}
	earlier := cmp.Or(s.inLine[document.RunID], s.aside[document.RunID])
	if earlier == nil {
		return true
	}
	if document.Rank() <= earlier.Rank() {
		return false
	}
	earlier.isReplaced = true
	delete(s.aside, document.RunID)
	return true
}

func (s *Settler) settle(runID string) {
	if next := s.inLine[runID]; next != nil {
		next.Provisional = false
	}
	if overtaken := s.aside[runID]; overtaken != nil {
		delete(s.aside, runID)
		s.pass(overtaken)
	}
}

// advance moves the line on, until its head is in doubt and can be waited for.
func (s *Settler) advance() {
	for len(s.line) > 0 {
		head := s.line[0]
		isInDoubt := !head.isReplaced && (head.Provisional || head.Adopted)
		switch {
		case isInDoubt && len(s.line) <= lineLength:
			return
		case isInDoubt:
			delete(s.inLine, head.RunID)
			s.aside[head.RunID] = head
		case !head.isReplaced:
			delete(s.inLine, head.RunID)
			s.pass(head)
		}
		s.line[0] = nil
		s.line = s.line[1:]
	}
}

func (s *Settler) pass(next *waiting) {
	s.passed[maphash.String(runIDSeed, next.RunID)] = struct{}{}
	s.out(next.Document)
}
