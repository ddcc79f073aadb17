package logfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// input is a copy of a log: a *File or a *stream.
type input interface {
	// lines visits the whole lines from offset on, or from earlier, and returns the tail.
	lines(ctx context.Context, offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error)
}

// Logs are those of some files, folders and streams. They must be closed.
type Logs struct {
	// IDs are oldest first.
	IDs []job.FileID
	PassedOver

	log   *slog.Logger
	stdin io.Reader
	// files wait until all paths are listed, as one may be a concatenation of logs in another.
	files  []*File
	copies map[job.FileID][]input
	// unread has an error for each file that cannot be opened as a log.
	unread []error
	// closeStreams ends the context that they were opened with.
	closeStreams context.CancelFunc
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
	logs, err := Gather(ctx, log, paths, stdin)
	if err != nil {
		return PassedOver{}, err
	}
	defer logs.Close()
	var visitErr error
	noteFailure := func(line *wire.Line) error {
		visitErr = visit(line)
		return visitErr
	}
	unread := logs.unread
	for _, id := range logs.IDs {
		unread = append(unread, logs.Read(ctx, id, noteFailure))
		if err := cmp.Or(visitErr, ctx.Err()); err != nil {
			return PassedOver{}, err
		}
	}
	return logs.PassedOver, errors.Join(unread...)
}

// Gather is the first half of Read, for a caller that wants only some of the logs.
func Gather(ctx context.Context, log *slog.Logger, paths []string, stdin io.Reader) (*Logs, error) {
	ctx, closeStreams := context.WithCancel(ctx)
	l := &Logs{log: log, stdin: stdin, copies: map[job.FileID][]input{}, closeStreams: closeStreams}
	added := map[string]bool{}
	for _, path := range paths {
		if added[path] {
			continue
		}
		added[path] = true
		if err := l.add(ctx, path); err != nil {
			l.Close()
			return nil, err
		}
	}
	l.addCopies(ctx)
	l.IDs = slices.Sorted(maps.Keys(l.copies))
	return l, ctx.Err()
}

// Close ends the streams.
func (l *Logs) Close() { l.closeStreams() }

// IsOneDay reports whether a log is, by its name, the server's file of the day on which it begins.
// Of any other, the first stamp says little about the rest.
func (l *Logs) IsOneDay(id job.FileID) bool {
	for _, in := range l.copies[id] {
		file, isFile := in.(*File)
		if !isFile || !hasServersName(file.Name()) || !strings.HasPrefix(id.Stamp(), Day(file.Name())) {
			return false
		}
	}
	return true
}

// Unreadable names the files that should be logs, and are not among IDs.
func (l *Logs) Unreadable() error { return errors.Join(l.unread...) }

func (l *Logs) add(ctx context.Context, path string) error {
	if path == "-" {
		return l.addStream(ctx, "stdin", func() (io.ReadCloser, error) { return io.NopCloser(l.stdin), nil })
	}
	if IsStream(path) {
		return l.addStream(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	return l.addFiles(ctx, path)
}

// IsStream reports whether a path can be read only once.
func IsStream(path string) bool {
	info, err := os.Stat(path) // whoever reads the path meets a failure again, and gives the remedy
	return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func (l *Logs) addStream(ctx context.Context, path string, open func() (io.ReadCloser, error)) error {
	s, err := openStream(ctx, path, open)
	if err != nil {
		return explain(path, err)
	}
	if s.first == nil {
		l.skipEmpty(path)
		return nil
	}
	l.copies[s.file.ID] = append(l.copies[s.file.ID], s)
	return nil
}

// skipEmpty notes a path that was named and holds nothing, as a folder does whose disk is not mounted.
func (l *Logs) skipEmpty(path string) {
	l.log.Warn("not read as a log", "file", path, "reason", errEmpty)
	l.Skipped = append(l.Skipped, Finding{path, errEmpty})
}

func (l *Logs) addFiles(ctx context.Context, path string) error {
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
		l.skipEmpty(path)
	}
	l.EmptyDays = append(l.EmptyDays, listing.EmptyDays...)
	for _, finding := range listing.Ignored {
		finding.Name = filepath.Join(path, finding.Name)
		l.log.Warn("not read as a log", "file", finding.Name, "reason", finding.Why)
		if !errors.Is(finding.Why, errExcerpt) {
			l.Skipped = append(l.Skipped, finding)
		}
	}
	for _, finding := range listing.Unreadable {
		l.unread = append(l.unread, finding.Why)
	}
	for _, log := range listing.Logs {
		l.files = append(l.files, log.Copies...)
	}
	return nil
}

// addCopies adds each file to the copies of its log, and a concatenation to those of each log that it holds.
func (l *Logs) addCopies(ctx context.Context) {
	ids := map[job.FileID]bool{}
	for id := range l.copies {
		ids[id] = true
	}
	for _, file := range l.files {
		ids[file.ID] = true
	}
	listed := slices.Sorted(maps.Keys(ids))
	var files []*File
	for _, file := range l.files {
		if len(listed) == 1 || !file.mayHoldDays() {
			files = append(files, file)
			continue
		}
		parts, err := file.split(ctx, listed, nil)
		if err != nil {
			l.unread = append(l.unread, err)
		}
		files = append(files, parts...)
	}
	for _, log := range group(files) {
		for _, file := range log.Copies {
			l.copies[log.ID] = append(l.copies[log.ID], file)
		}
	}
}

// Read visits each line of a log once, however its copies overlap. The tail comes after all of them, since a
// longer copy may have the whole line. A damaged copy does not stop the others. Several logs can be read at a time.
func (l *Logs) Read(ctx context.Context, id job.FileID, visit func(*wire.Line) error) error {
	var unread []error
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
	for _, in := range l.copies[id] {
		rest, err := in.lines(ctx, offset, visitNew)
		switch {
		case visitErr != nil:
			return visitErr
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			unread = append(unread, err)
		}
		tail = LongerTail(tail, rest, offset)
	}
	if tail != nil {
		unread = append(unread, visit(tail))
	}
	return errors.Join(unread...)
}

func (f *File) lines(ctx context.Context, offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	h, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return h.Lines(ctx, offset, visit)
}
