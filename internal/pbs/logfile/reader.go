package logfile

import (
	"bufio"
	"errors"
	"io"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	bufferBytes = 64 << 10
	// Of a line that is too long, enough is kept to tell whose it is.
	sampleBytes = 1 << 10
)

// lineReader cuts a file's bytes into lines.
type lineReader struct {
	in   *bufio.Reader
	next job.Position
	line wire.Line
	// tail is what follows the last newline, once the end is reached.
	tail *wire.Line
	long []byte
}

// read returns the next whole line, which is valid until the next call, or io.EOF.
func (r *lineReader) read() (*wire.Line, error) {
	text, err := r.in.ReadSlice('\n')
	length := int64(len(text))
	if errors.Is(err, bufio.ErrBufferFull) {
		text, length, err = r.finishLong(text)
	}
	if err == nil {
		length--
	}
	r.line = wire.Line{Position: r.next, Kind: wire.KindLine, Length: length}
	if length > accounting.MaxRecordBytes {
		r.line.Kind, r.line.Text = wire.KindOversize, text[:sampleBytes]
	} else {
		r.line.Text = text[:length]
	}
	if err == nil {
		r.next.Offset += length + 1
		return &r.line, nil
	}
	if errors.Is(err, io.EOF) && length > 0 {
		tail := r.line
		if tail.Kind == wire.KindLine {
			tail.Kind = wire.KindTail
		}
		r.tail = &tail
	}
	return nil, err
}

// finishLong reads on through a line that is longer than the buffer. Past the limit it only counts.
func (r *lineReader) finishLong(part []byte) (text []byte, length int64, err error) {
	r.long, length, err = append(r.long[:0], part...), int64(len(part)), bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = r.in.ReadSlice('\n')
		length += int64(len(part))
		if length > accounting.MaxRecordBytes+1 {
			continue
		}
		if length > bufferBytes && length > int64(cap(r.long)) {
			// Growing step by step would leave several times the line's size as garbage.
			r.long = append(make([]byte, 0, accounting.MaxRecordBytes+1), r.long...)
		}
		r.long = append(r.long, part...)
	}
	return r.long, length, err
}

// LongerTail chooses between the tails of two copies of a file, which have been read up to offset.
func LongerTail(a, b *wire.Line, offset int64) *wire.Line {
	var longer *wire.Line
	for _, tail := range []*wire.Line{a, b} {
		if tail != nil && tail.Offset == offset && (longer == nil || tail.Length > longer.Length) {
			longer = tail
		}
	}
	return longer
}

// each visits the remaining whole lines, and returns the tail.
func (r *lineReader) each(path string, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	for {
		line, err := r.read()
		if errors.Is(err, io.EOF) {
			return r.tail, nil
		} else if err != nil {
			return nil, explain(path, err)
		}
		if err := visit(line); err != nil {
			return nil, err
		}
	}
}
