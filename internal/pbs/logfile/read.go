package logfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// input is a copy of a log: a file, or a stream whose first line has been read to learn its place.
type input struct {
	*File
	stream *lineReader
	first  *wire.Line
}

// Read calls visit for each line of the files, folders and streams in paths, in the order of
// the log. The path "-" is stdin. A line is valid only during the call. What a folder holds
// beside logs is named in log.
//
// A path that cannot be opened is an error before any line is read. A file
// that cannot be read to its end does not stop the others, and is an error after them.
func Read(ctx context.Context, log *slog.Logger, paths []string, stdin io.Reader, visit func(*wire.Line) error) error {
	var inputs []input
	var problems []error
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		source, name := stdin, "stdin"
		if path != "-" {
			if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode().IsRegular() {
				files, unreadable, err := filesIn(log, path)
				if err != nil {
					return err
				}
				inputs, problems = append(inputs, files...), append(problems, unreadable...)
				continue
			}
			pipe, err := os.Open(path)
			if err != nil {
				return explain(path, err)
			}
			defer pipe.Close()
			source, name = pipe, path
		}
		in, err := openStream(name, source)
		if err != nil {
			return explain(name, err)
		}
		if in.first != nil {
			inputs = append(inputs, in)
		}
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(a.ID, b.ID) })

	var stopped error
	var offset int64
	var tail *wire.Line
	step := func(line *wire.Line) error {
		if stopped = ctx.Err(); stopped == nil && line.Offset >= offset {
			offset = line.End().Offset
			stopped = visit(line)
		}
		return stopped
	}
	for i, in := range inputs {
		rest, err := in.lines(offset, step)
		tail = LongerTail(tail, rest, offset)
		if isLastCopy := i+1 == len(inputs) || inputs[i+1].ID != in.ID; isLastCopy {
			if tail != nil && stopped == nil {
				stopped = step(tail)
			}
			offset, tail = 0, nil
		}
		if stopped != nil {
			return stopped
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func filesIn(log *slog.Logger, path string) (inputs []input, unreadable []error, err error) {
	listing, err := (&Folder{Path: path}).Scan()
	if err != nil {
		return nil, nil, err
	}
	if len(listing.Logs)+len(listing.Unreadable) == 0 && len(listing.Ignored) > 0 {
		first := listing.Ignored[0]
		return nil, nil, fmt.Errorf("%s holds files, but no accounting log (%s: %w); name a file to have it read anyway", path, first.Name, first.Why)
	}
	for _, finding := range listing.Ignored {
		log.Warn("not read as a log", "file", filepath.Join(path, finding.Name), "reason", finding.Why)
	}
	for _, found := range listing.Logs {
		for _, file := range found.Copies {
			inputs = append(inputs, input{File: file})
		}
	}
	for _, finding := range listing.Unreadable {
		unreadable = append(unreadable, finding.Why)
	}
	return inputs, unreadable, nil
}

func openStream(path string, source io.Reader) (input, error) {
	text, err := unpack(bufio.NewReaderSize(source, bufferBytes))
	if err != nil {
		return input{}, err
	}
	in := input{File: &File{Path: path}, stream: &lineReader{in: text}}
	if in.first, err = in.readFirst(in.stream); in.first != nil {
		in.first.File, in.first.Name = in.ID, in.Name()
		in.stream.next.File, in.stream.next.Name = in.ID, in.Name()
	}
	return in, err
}

// lines visits the whole lines and returns the tail. A stream cannot seek, so it begins before offset.
func (in input) lines(offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	if in.stream == nil {
		h, err := in.Open()
		if err != nil {
			return nil, err
		}
		defer h.Close()
		return h.Lines(offset, visit)
	}
	if in.Unfinished {
		return in.first, nil
	}
	if err := visit(in.first); err != nil {
		return nil, err
	}
	return in.stream.each(in.Path, visit)
}
