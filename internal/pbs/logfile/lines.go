package logfile

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const bufferBytes = 64 << 10

// contextReader fails once its context has ended. A check between lines is not enough for a quick
// stop: an archive is unpacked whole before its first line, and a line can be gigabytes of NULs.
type contextReader struct {
	ctx context.Context
	in  io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}

// lineReader cuts a file's bytes into lines. It allocates nothing for a line, and copies only those
// that are longer than its buffer, so a line is valid only until the next is read.
type lineReader struct {
	in   *bufio.Reader
	next job.Position
	line wire.Line
	// tail is what follows the last newline, once the end is reached.
	tail *wire.Line
	// long gathers a line that is longer than the buffer.
	long []byte
}

// each visits the remaining whole lines, and returns the tail. An error of visit is returned as it is.
func (r *lineReader) each(ctx context.Context, path string, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	for ctx.Err() == nil {
		line, err := r.read()
		if errors.Is(err, io.EOF) {
			return r.tail, nil
		}
		if err != nil {
			return nil, explain(path, err)
		}
		if err := visit(line); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// read returns the next whole line, or io.EOF.
func (r *lineReader) read() (*wire.Line, error) {
	text, err := r.in.ReadSlice('\n')
	length := int64(len(text))
	if errors.Is(err, bufio.ErrBufferFull) {
		text, length, err = r.finishLong(text)
	}
	if err == nil {
		r.setLine(wire.KindLine, text, length-1)
		r.next.Offset += length
		return &r.line, nil
	}
	if errors.Is(err, io.EOF) && length > 0 {
		r.setLine(wire.KindTail, text, length)
		r.tail = new(r.line)
	}
	return nil, err
}

// setLine describes the line that begins at next. Its length does not count a newline.
func (r *lineReader) setLine(kind wire.Kind, text []byte, length int64) {
	kept := length
	if length > accounting.MaxRecordBytes {
		kind = wire.KindOversize
		kept = wire.SampleBytes
	}
	r.line = wire.Line{Position: r.next, Kind: kind, Text: text[:kept], Length: length}
}

// finishLong reads on through a line that is longer than the buffer. Past the limit it only counts.
func (r *lineReader) finishLong(start []byte) (text []byte, length int64, err error) {
	const limit = accounting.MaxRecordBytes + 1 // with the newline
	r.long = append(r.long[:0], start...)
	length = int64(len(start))
	for {
		part, err := r.in.ReadSlice('\n')
		length += int64(len(part))
		if length <= limit {
			if length > bufferBytes && length > int64(cap(r.long)) {
				// Growing step by step would leave several times the line's size as garbage.
				r.long = append(make([]byte, 0, limit), r.long...)
			}
			r.long = append(r.long, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return r.long, length, err
		}
	}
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
