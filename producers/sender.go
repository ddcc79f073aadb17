package producers

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// settleTime is how long a write may take to show whole: for NULs to pass, or a tail to get its newline.
	settleTime = 2 * time.Second
	// A line with NULs is read again this often.
	nulPollInterval = 50 * time.Millisecond
)

var errNULs = errors.New("a line holds NULs that may pass")

// sender sends what is new in a log. It belongs to one goroutine.
type sender struct {
	positions *positions
	writer    *writer

	batch batch
	// damaged remembers the archives that failed, so that each is unpacked only once.
	// A fingerprint would not do as the key: a whole copy has the same one if the damage is in the middle.
	damaged map[archiveVersion]error
	// sorted spares a copy that has not changed the search for its edition.
	sorted map[copyOfLog]sortedCopy
	// NULs before this position have outlasted settleTime, and are sent as they are.
	nulsSettled job.Position

	// held is the plain copy that last had news, if keepsOpen is set. The server goes on writing to
	// a file that is moved away or replaced, and then no name in the folder leads to those lines.
	held      *logfile.Handle
	keepsOpen bool
}

// archiveVersion is an archive as it is between two writes.
type archiveVersion struct {
	fingerprint string
	version     logfile.Version
}

func newSender(sent *positions, out *writer) *sender {
	return &sender{
		positions: sent,
		writer:    out,
		damaged:   map[archiveVersion]error{},
		sorted:    map[copyOfLog]sortedCopy{},
	}
}

// newFolder lists the logs with the help of what is known of them.
func newFolder(path string, sent *positions) *logfile.Folder {
	return &logfile.Folder{
		Path:       path,
		Known:      sent.knows,
		Recall:     sent.logOfArchive,
		Reached:    sent.reached,
		Newest:     func() job.FileID { return sent.end().File },
		NULTimeout: settleTime,
	}
}

// finishLog sends all of a log that has a successor, with its tail once that has stopped growing.
// A tail that is still being written would be taken for a whole record with less in it.
func (s *sender) finishLog(ctx context.Context, log logfile.Log) error {
	tail, unread := s.sendLog(ctx, log)
	if tail == nil {
		return unread
	}
	if age := time.Since(lastWrite(log)); age < settleTime {
		// The file server's clock may be ahead of ours.
		if err := retry.Sleep(ctx, settleTime-max(age, 0)); err != nil {
			return err
		}
		endBefore := tail.End().Offset
		tail, unread = s.sendLog(ctx, log)
		if tail == nil || tail.End().Offset != endBefore {
			return unread
		}
	}
	if err := s.sendTail(ctx, tail); err != nil {
		return err
	}
	return unread
}

// sendTail leaves the offset before the tail, so that the whole line is sent if it should get its newline.
func (s *sender) sendTail(ctx context.Context, tail *wire.Line) error {
	var alone batch
	s.writer.add(&alone, tail)
	if err := s.writer.sendLines(ctx, &alone); err != nil {
		return err
	}
	s.noteSent(&alone, logPosition{Position: tail.Position, TailEnd: tail.End().Offset})
	return nil
}

func (s *sender) noteSent(sent *batch, news logPosition) {
	if !s.positions.of(news.File).hasLines() {
		news.FirstSeq = sent.firstSeq()
	}
	s.positions.advance(news)
}

func lastWrite(log logfile.Log) (last time.Time) {
	for _, file := range log.Copies {
		if !file.IsArchive() && file.Modified.After(last) {
			last = file.Modified
		}
	}
	return last
}

// sendLog sends the new lines of each copy. It returns the unterminated tail, if that has yet to be sent.
func (s *sender) sendLog(ctx context.Context, log logfile.Log) (tail *wire.Line, err error) {
	s.noteCovered(log)
	if s.holds(log.ID) {
		tail, err = s.sendHeld(ctx)
		if err != nil {
			return nil, err
		}
	}
	editions, err := s.byEdition(ctx, log)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, edition := range editions {
		if tail != nil && tail.File != edition.ID {
			tail = nil
		}
		tail, err = s.sendEdition(ctx, edition, tail)
		if isFatal(err) || isStale(err) {
			return nil, err
		}
		problems = append(problems, err)
	}
	return s.unlessSent(tail), errors.Join(problems...)
}

// sendHeld lets go of a file that was emptied, edited in place, or removed on NFS. The folder says what took its place.
func (s *sender) sendHeld(ctx context.Context) (tail *wire.Line, err error) {
	result, err := compare(ctx, s.held, s.positions.of(s.held.File().ID))
	if err == nil && result == same {
		tail, err = s.sendLines(ctx, s.held)
	}
	if isFatal(err) {
		return nil, err
	}
	if err != nil || result != same {
		s.release()
	}
	return tail, nil
}

func (s *sender) unlessSent(tail *wire.Line) *wire.Line {
	if tail == nil || tail.End().Offset <= s.positions.of(tail.File).TailEnd {
		return nil
	}
	return tail
}

// sendEdition is sendLog for copies that have the same lines. It is given the tail that is known so far.
func (s *sender) sendEdition(ctx context.Context, log logfile.Log, tail *wire.Line) (*wire.Line, error) {
	var problems []error
	var archives []string
	for _, file := range log.Copies {
		if file.IsArchive() && s.positions.logOfArchive(file.ArchiveKey()) != "" {
			continue
		}
		rest, err := s.sendCopy(ctx, file)
		switch {
		case isFatal(err), isStale(err):
			return nil, err
		case err != nil:
			problems = append(problems, err)
		case file.IsArchive():
			archives = append(archives, file.ArchiveKey())
		}
		tail = logfile.LongerTail(tail, rest, s.positions.of(log.ID).next())
	}
	tail = s.unlessSent(tail)
	// An archive that is noted is never opened again, so its tail must have been sent first.
	if tail == nil && len(archives) > 0 {
		s.positions.advance(logPosition{Position: job.Position{File: log.ID}, Archives: archives})
	}
	return tail, errors.Join(problems...)
}

// noteCovered keeps a day that turns up after its concatenation from being sent again.
func (s *sender) noteCovered(log logfile.Log) {
	for _, file := range log.Copies {
		if covered := file.ReadBefore(s.positions.reached); covered > s.positions.of(log.ID).next() {
			s.positions.advance(logPosition{Position: job.Position{File: log.ID}, Covered: covered})
		}
	}
}

// sendCopy opens the file anew each time, which makes an NFS client ask the server for its size.
func (s *sender) sendCopy(ctx context.Context, file *logfile.File) (tail *wire.Line, err error) {
	var archive archiveVersion
	if file.IsArchive() {
		archive = archiveVersion{file.ArchiveKey(), file.Version()}
	}
	if err := s.damaged[archive]; err != nil {
		return nil, err
	}
	h, err := file.Open()
	if err != nil {
		return nil, err
	}
	offsetBefore := s.positions.of(file.ID).Offset
	tail, err = s.sendLines(ctx, h)
	if logfile.IsDamaged(err) {
		s.damaged[archive] = err
	}
	hadNews := s.positions.of(file.ID).Offset > offsetBefore
	if err == nil && s.isToBeHeld(file, hadNews) {
		s.release()
		s.held = h
	} else {
		h.Close()
	}
	return tail, err
}

func (s *sender) isToBeHeld(file *logfile.File, hadNews bool) bool {
	if !s.keepsOpen || file.IsArchive() || file.IsPart() {
		return false
	}
	if !s.holds(file.ID) {
		return true
	}
	// An edit leaves the server with the file that it had open, so another edition does not take its place.
	return hadNews && s.held.File().ID == file.ID
}

// holds reports whether the held file is any edition of a log.
func (s *sender) holds(id job.FileID) bool {
	return s.held != nil && s.held.File().ID.Original() == id.Original()
}

func (s *sender) release() {
	if s.held != nil {
		s.held.Close()
		s.held = nil
	}
}

// sendLines sends the whole lines up to the file's present end.
//
// On NFS a reader can see a file's new size before its data, as NULs. A line is sent only once, so one
// with NULs is read again for settleTime before it is believed. That one wait covers all that the file
// held when it began, or a crash that left NULs in many lines would cost a wait for each.
func (s *sender) sendLines(ctx context.Context, h *logfile.Handle) (tail *wire.Line, err error) {
	id := h.File().ID
	var suspectEnd int64
	var deadline time.Time
	for {
		tail, err := s.sendUntilNULs(ctx, h)
		if !errors.Is(err, errNULs) {
			return tail, err
		}
		if s.positions.of(id).next() >= suspectEnd {
			suspectEnd = h.Size
			deadline = time.Now().Add(settleTime)
		}
		if time.Now().After(deadline) {
			s.nulsSettled = job.Position{File: id, Offset: suspectEnd}
		} else if err := retry.Sleep(ctx, nulPollInterval); err != nil {
			return nil, err
		}
	}
}

// sendUntilNULs stops with errNULs before a line whose NULs may pass.
func (s *sender) sendUntilNULs(ctx context.Context, h *logfile.Handle) (tail *wire.Line, err error) {
	id := h.File().ID
	tail, err = h.Lines(ctx, s.positions.of(id).next(), func(line *wire.Line) error {
		isSettled := s.nulsSettled.File == id && line.Offset < s.nulsSettled.Offset
		if !isSettled && bytes.IndexByte(line.Text, 0) >= 0 && h.MayHavePassingNULs() {
			return errNULs
		}
		s.writer.add(&s.batch, line)
		if s.batch.isFull() {
			return s.flush(ctx)
		}
		return nil
	})
	if isFatal(err) {
		return nil, err
	}
	// The lines before a file's failure are good.
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	return tail, err
}

func (s *sender) flush(ctx context.Context) error {
	if len(s.batch.records) == 0 {
		return nil
	}
	if err := s.writer.sendLines(ctx, &s.batch); err != nil {
		return err
	}
	s.noteSent(&s.batch, logPosition{Position: s.batch.end, Last: s.batch.last})
	s.batch = batch{}
	return nil
}
