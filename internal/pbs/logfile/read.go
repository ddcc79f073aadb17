package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// input is a copy of a log: a *File or a *stream.
type input interface {
	// lines visits the whole lines from offset on, or from earlier, and returns the tail.
	lines(ctx context.Context, offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error)
}

// reading is the state of one Read.
type reading struct {
	log   *slog.Logger
	stdin io.Reader
	// files wait until all paths are listed, as one may be a concatenation of logs in another.
	files  []*File
	copies map[job.FileID][]input
	// unread has an error for each file that cannot be read to its end.
	unread []error
	passed PassedOver
}

// PassedOver is what gave a reading no line.
type PassedOver struct {
	// Skipped has the paths whose records may be missing, which a mere copy of lines that were read is not.
	Skipped []Finding
	// EmptyDays are as in [Listing].
	EmptyDays []time.Time
}

// Read calls visit for each line of the files, folders and streams in paths, in the order of
// the log. The path "-" is stdin. A line is valid only during the call. What a folder holds
// beside logs is named in log.
//
// A path that cannot be opened is an error before any line is read. A file
// that cannot be read to its end does not stop the others, and is an error after them.
// The end of ctx stops the reading at once, even while a stream is silent.
func Read(
	ctx context.Context, log *slog.Logger, paths []string, stdin io.Reader, visit func(*wire.Line) error,
) (PassedOver, error) {
	ctx, closeStreams := context.WithCancel(ctx)
	defer closeStreams()
	r := &reading{log: log, stdin: stdin, copies: map[job.FileID][]input{}}
	added := map[string]bool{}
	for _, path := range paths {
		if added[path] {
			continue
		}
		added[path] = true
		if err := r.add(ctx, path); err != nil {
			return PassedOver{}, err
		}
	}
	r.addCopies(ctx)
	if ctx.Err() != nil {
		return PassedOver{}, ctx.Err()
	}
	for _, id := range slices.Sorted(maps.Keys(r.copies)) {
		if err := r.readLog(ctx, r.copies[id], visit); err != nil {
			return PassedOver{}, err
		}
	}
	return r.passed, errors.Join(r.unread...)
}

func (r *reading) add(ctx context.Context, path string) error {
	if path == "-" {
		return r.addStream(ctx, "stdin", func() (io.ReadCloser, error) { return io.NopCloser(r.stdin), nil })
	}
	info, err := os.Stat(path) // addFiles meets a failure again, and gives the remedy
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return r.addStream(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	return r.addFiles(ctx, path)
}

func (r *reading) addStream(ctx context.Context, path string, open func() (io.ReadCloser, error)) error {
	s, err := openStream(ctx, path, open)
	if err != nil {
		return explain(path, err)
	}
	if s.first == nil {
		r.skipEmpty(path)
		return nil
	}
	r.copies[s.file.ID] = append(r.copies[s.file.ID], s)
	return nil
}

// skipEmpty notes a path that was named and holds nothing, as a folder does whose disk is not mounted.
func (r *reading) skipEmpty(path string) {
	r.log.Warn("not read as a log", "file", path, "reason", errEmpty)
	r.passed.Skipped = append(r.passed.Skipped, Finding{path, errEmpty})
}

func (r *reading) addFiles(ctx context.Context, path string) error {
	folder := Folder{Path: path}
	listing, err := folder.List(ctx)
	if err != nil {
		return err
	}
	if len(listing.Logs)+len(listing.Unreadable) == 0 && len(listing.Ignored) > 0 {
		const remedy = "name a file to have it read anyway"
		first := listing.Ignored[0]
		return fmt.Errorf("%s holds files, but no accounting log (%s: %w); %s", path, first.Name, first.Why, remedy)
	}
	if len(listing.Logs)+len(listing.Unreadable)+len(listing.EmptyDays) == 0 {
		r.skipEmpty(path)
	}
	r.passed.EmptyDays = append(r.passed.EmptyDays, listing.EmptyDays...)
	for _, finding := range listing.Ignored {
		finding.Name = filepath.Join(path, finding.Name)
		r.log.Warn("not read as a log", "file", finding.Name, "reason", finding.Why)
		if !errors.Is(finding.Why, errExcerpt) {
			r.passed.Skipped = append(r.passed.Skipped, finding)
		}
	}
	for _, finding := range listing.Unreadable {
		r.unread = append(r.unread, finding.Why)
	}
	for _, log := range listing.Logs {
		r.files = append(r.files, log.Copies...)
	}
	return nil
}

// addCopies adds each file to the copies of its log, and a concatenation to those of each log that it holds.
func (r *reading) addCopies(ctx context.Context) {
	ids := map[job.FileID]bool{}
	for id := range r.copies {
		ids[id] = true
	}
	for _, file := range r.files {
		ids[file.ID] = true
	}
	listed := slices.Sorted(maps.Keys(ids))
	var files []*File
	for _, file := range r.files {
		if len(listed) == 1 || !file.mayHoldDays() {
			files = append(files, file)
			continue
		}
		parts, err := file.split(ctx, listed, nil)
		if err != nil {
			r.unread = append(r.unread, err)
		}
		files = append(files, parts...)
	}
	for _, log := range group(files) {
		for _, file := range log.Copies {
			r.copies[log.ID] = append(r.copies[log.ID], file)
		}
	}
}

// readLog visits each line of a log once, however its copies overlap. The tail comes after
// all of them, since a longer copy may have the whole line. It fails only if the reading must stop.
func (r *reading) readLog(ctx context.Context, copies []input, visit func(*wire.Line) error) error {
	var offset int64
	var visitErr error
	visitNew := func(line *wire.Line) error {
		if line.Offset < offset {
			return nil
		}
		offset = line.End().Offset
		visitErr = visit(line)
		return visitErr
	}
	var tail *wire.Line
	for _, in := range copies {
		rest, err := in.lines(ctx, offset, visitNew)
		switch {
		case visitErr != nil:
			return visitErr
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			r.unread = append(r.unread, err)
		}
		tail = LongerTail(tail, rest, offset)
	}
	if tail == nil {
		return nil
	}
	return visit(tail)
}

func (f *File) lines(ctx context.Context, offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	h, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return h.Lines(ctx, offset, visit)
}
