package logfile

import (
	"bufio"
	"context"
	"io"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// stream is a log that comes through standard input or a named pipe.
type stream struct {
	file File
	// first has been read already, to learn the stream's place among the logs. It is nil in an empty stream.
	first *wire.Line
	rest  *lineReader
}

// openStream waits for the first line. The stream is closed when ctx ends.
func openStream(ctx context.Context, path string, open func() (io.ReadCloser, error)) (*stream, error) {
	text, err := unpack(ctx, bufio.NewReaderSize(interruptible(ctx, open), bufferBytes))
	if err != nil {
		return nil, err
	}
	s := &stream{file: File{Path: path}, rest: &lineReader{in: text}}
	if s.first, err = s.file.readFirst(s.rest); err != nil {
		return nil, err
	}
	s.rest.next.File = s.file.ID
	s.rest.next.Name = s.file.Name()
	if s.first != nil {
		s.first.File = s.file.ID
		s.first.Name = s.file.Name()
	}
	return s, nil
}

// lines begins at the beginning, since a stream cannot seek.
func (s *stream) lines(ctx context.Context, _ int64, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	if s.file.Unfinished {
		return s.first, nil
	}
	if err := visit(s.first); err != nil {
		return nil, err
	}
	return s.rest.each(ctx, s.file.Path, visit)
}

// interruptible returns a reader of what open gives, which fails as soon as ctx ends.
//
// Opening a named pipe blocks until it has a writer, reading standard input blocks until there is
// some, and neither call can be interrupted. So a goroutine makes them, and at a stop it is left
// behind until its call returns.
func interruptible(ctx context.Context, open func() (io.ReadCloser, error)) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		source, err := open()
		if err == nil {
			defer source.Close()
			_, err = io.Copy(writer, source)
		}
		writer.CloseWithError(err)
	}()
	return reader
}
