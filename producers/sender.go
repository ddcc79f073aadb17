package producers

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// One batch is in flight at a time, so these bound the memory of an outage too.
	batchBytes = 512 << 10
	batchLines = 1000
	// patience is how long NULs may take to pass, and an unterminated tail to be completed.
	patience = 2 * time.Second
)

var errNULs = errors.New("a line holds NULs that may pass")

// fatalError comes from Kafka or from a stop. Any other error concerns one file, and the rest go on.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func isFatal(err error) bool { return errors.As(err, new(fatalError)) }

// isStale reports whether the folder has changed since it was listed.
func isStale(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, logfile.ErrReplaced)
}

// sender sends what is new in a log. It belongs to one goroutine.
type sender struct {
	*producer

	batch []*kgo.Record
	bytes int
	end   job.Position
	// damaged remembers the archives that failed, so that each is unpacked only once.
	damaged map[string]error
	// NULs before this position have outlasted our patience.
	lasting job.Position
	// held is the plain copy that last had news, if this sender holds one. The server goes on
	// writing to a file that is moved away or replaced, and then no name in the folder leads to it.
	held  *logfile.Handle
	holds bool
}

// sendLog sends the new lines of each copy, and returns the unterminated tail, which it does not send.
func (s *sender) sendLog(ctx context.Context, log logfile.Log) (tail *wire.Line, err error) {
	var problems []error
	if s.held != nil && s.held.File().ID == log.ID {
		if tail, err = s.sendOpen(ctx, s.held); isFatal(err) {
			return nil, err
		} else if err != nil {
			s.release() // emptied, or removed on NFS; the folder says what took its place
		}
	}
	var archives []string
	for _, file := range log.Copies {
		if file.Archive != "" && s.ledger.recall(file.Archive) != "" {
			continue
		}
		rest, err := s.sendCopy(ctx, file)
		if isFatal(err) || isStale(err) {
			return nil, err
		}
		tail = logfile.LongerTail(tail, rest, s.ledger.of(log.ID).Offset)
		if err != nil {
			problems = append(problems, err)
		} else if file.Archive != "" {
			archives = append(archives, file.Archive)
		}
	}
	if tail != nil && tail.End().Offset <= s.ledger.of(log.ID).TailEnd {
		tail = nil
	}
	if tail == nil && len(archives) > 0 {
		s.ledger.add(progress{Position: job.Position{File: log.ID}, Archives: archives})
	}
	return tail, errors.Join(problems...)
}

// sendCopy opens the file anew each time, which makes an NFS client ask the server for its size.
func (s *sender) sendCopy(ctx context.Context, file *logfile.File) (*wire.Line, error) {
	if err := s.damaged[file.Archive]; err != nil {
		return nil, err
	}
	h, err := file.Open()
	if err != nil {
		return nil, err
	}
	before := s.ledger.of(file.ID).Offset
	tail, err := s.sendOpen(ctx, h)
	if file.Archive != "" && err != nil && !isStale(err) {
		s.damaged[file.Archive] = err
	}
	isBetter := s.held == nil || s.held.File().ID != file.ID || s.ledger.of(file.ID).Offset > before
	if s.holds && isBetter && err == nil && file.Archive == "" {
		s.release()
		s.held = h
	} else {
		h.Close()
	}
	return tail, err
}

func (s *sender) release() {
	if s.held != nil {
		s.held.Close()
		s.held = nil
	}
}

// sendOpen sends the whole lines up to the file's present end. On NFS a reader can see a file's
// new size before its data, as NULs. So a line with NULs is read again for a while before it is believed.
func (s *sender) sendOpen(ctx context.Context, h *logfile.Handle) (*wire.Line, error) {
	id := h.File().ID
	var suspect job.Position
	var deadline time.Time
	for {
		tail, err := h.Lines(s.ledger.of(id).Offset, func(line *wire.Line) error {
			isBelieved := s.lasting.File == id && line.Offset < s.lasting.Offset
			if !isBelieved && bytes.IndexByte(line.Text, 0) >= 0 && h.MayHavePassingNULs() {
				if line.Offset >= suspect.Offset {
					suspect, deadline = job.Position{File: id, Offset: h.Size}, time.Now().Add(patience)
				}
				return errNULs
			}
			return s.add(ctx, line)
		})
		if isFatal(err) {
			return nil, err
		}
		if err := s.flush(ctx); err != nil {
			return nil, err
		}
		if !errors.Is(err, errNULs) {
			return tail, err
		}
		if time.Now().After(deadline) {
			s.lasting = suspect
		} else if err := sleep(ctx, patience/40); err != nil {
			return nil, err
		}
	}
}

// finishLog sends all of a log that has a successor, with its tail once that has stopped growing.
func (s *sender) finishLog(ctx context.Context, log logfile.Log) error {
	tail, err := s.sendLog(ctx, log)
	if tail == nil {
		return err
	}
	if wait := min(patience-time.Since(lastModified(log)), patience); wait > 0 {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		before := tail.End()
		if tail, err = s.sendLog(ctx, log); tail == nil || tail.End().Offset != before.Offset {
			return err
		}
	}
	if err := s.send(ctx, s.record(tail)); err != nil {
		return err
	}
	s.ledger.add(progress{Position: tail.Position, TailEnd: tail.End().Offset})
	return err
}

func lastModified(log logfile.Log) (last time.Time) {
	for _, file := range log.Copies {
		if file.Archive == "" && file.Modified.After(last) {
			last = file.Modified
		}
	}
	return last
}

func (s *sender) record(line *wire.Line) *kgo.Record {
	line.Source, line.Timezone = s.env.Source(), s.timezone
	record := s.env.Bus.RawRecord(line)
	record.Value = append([]byte{}, line.Text...) // never nil, which to Kafka is no value at all
	return record
}

func (s *sender) add(ctx context.Context, line *wire.Line) error {
	s.batch, s.bytes, s.end = append(s.batch, s.record(line)), s.bytes+len(line.Text), line.End()
	if s.bytes < batchBytes && len(s.batch) < batchLines {
		return nil
	}
	return s.flush(ctx)
}

func (s *sender) flush(ctx context.Context) error {
	if len(s.batch) == 0 {
		return nil
	}
	if err := s.send(ctx, s.batch...); err != nil {
		return err
	}
	s.ledger.add(progress{Position: s.end})
	s.batch, s.bytes = nil, 0
	return nil
}

func (s *sender) send(ctx context.Context, records ...*kgo.Record) error {
	if err := s.status.awaitKafka(func() error { return kafka.Send(ctx, s.client, records...) }); err != nil {
		return fatalError{err}
	}
	s.status.countLines(records)
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if err := retry.Sleep(ctx, d); err != nil {
		return fatalError{err}
	}
	return nil
}
