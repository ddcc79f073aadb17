package logfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Listing is what a folder holds.
type Listing struct {
	// Logs are oldest first.
	Logs []Log
	// Ignored files are taken not to be logs. Unreadable ones are logs whose lines are being missed.
	Ignored, Unreadable []Finding
	// EmptyDays are the days for which an empty file is named.
	EmptyDays []time.Time
}

// Log is the files that begin with one line, and so are copies of each other, if of different lengths.
type Log struct {
	ID job.FileID
	// Copies has plain files before archives.
	Copies []*File
}

// Finding says why a file is not read.
type Finding struct {
	// Name is the path from the folder that is listed.
	Name string
	Why  error
}

// choose sorts a folder's files into logs and strays. Known may be nil.
func choose(ctx context.Context, entries []*entry, known func(job.FileID) bool) *Listing {
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.Path, b.Path) })
	datedByDay := map[string][]*entry{}
	for _, e := range entries {
		if e.err == nil && e.ID != "" && e.isDated() {
			datedByDay[e.firstDay()] = append(datedByDay[e.firstDay()], e)
		}
	}
	listing := &Listing{}
	var files []*File
	var doubtful []Finding
	for _, e := range entries {
		switch {
		case errors.Is(e.err, errNoRecord), errors.Is(e.err, errFolder):
			listing.Ignored = append(listing.Ignored, Finding{e.relative, e.err})
		case NeedsConverting(e.err), errors.As(e.err, new(subfolderError)), e.err != nil && e.isDated():
			listing.Unreadable = append(listing.Unreadable, Finding{e.relative, e.err})
		case e.err != nil:
			doubtful = append(doubtful, Finding{e.relative, e.err})
		case e.ID != "":
			wasRead := known != nil && known(e.ID)
			if why := e.whyStray(ctx, datedByDay[e.firstDay()], wasRead); why != nil {
				listing.Ignored = append(listing.Ignored, Finding{e.relative, why})
			} else {
				files = append(files, &e.File)
			}
		case e.isDated():
			day, _ := time.Parse(dayLayout, Day(e.Name())) // Day has checked it
			listing.EmptyDays = append(listing.EmptyDays, day)
		}
	}
	// Beside logs that are named for their days, an unreadable file of another name is unlikely to be one.
	if len(datedByDay) > 0 {
		listing.Ignored = append(listing.Ignored, doubtful...)
	} else {
		listing.Unreadable = append(listing.Unreadable, doubtful...)
	}
	listing.Logs = group(files)
	return listing
}

// isDated reports whether the file's name begins with a day.
func (e *entry) isDated() bool { return Day(e.Name()) != "" }

// firstDay is the day of the file's first line.
func (e *entry) firstDay() string { return Day(string(e.ID)) }

// whyStray recognises what grep, tail and cp make of logs. Taken for a log, it would repeat their records.
// SameDay are the dated files that begin on the day on which this one does.
func (e *entry) whyStray(ctx context.Context, sameDay []*entry, wasRead bool) error {
	if e.isTrusted() {
		return nil
	}
	for _, other := range sameDay {
		isCopy := other.ID == e.ID
		beginsLater := other.ID.Stamp() > e.ID.Stamp()
		switch {
		case isCopy && !e.isDated():
			if isConcatenation, err := e.goesOnAfter(ctx, &other.File); isConcatenation || err != nil {
				return err
			}
			return fmt.Errorf("it begins as %s does, which is read instead", other.Name())
		case isCopy, wasRead, beginsLater:
			continue
		case !e.isDated():
			const remedy = "if it is a log, begin its name with its day"
			return fmt.Errorf("%s covers that day, so it is taken for an excerpt; %s", other.Name(), remedy)
		case hasServersName(other.Name()) && e.beginsWithin(ctx, &other.File):
			return fmt.Errorf("%w of %s", errExcerpt, other.Name())
		}
	}
	return nil
}

// beginsWithin reports whether e's first line is one of other's. In doubt it is not, so that nothing is lost.
// Why other cannot be read is not said here, since whoever reads it as a log meets the same error.
func (e *entry) beginsWithin(ctx context.Context, other *File) bool {
	if found, looked := e.foundIn[other.ID]; looked {
		return found
	}
	h, err := other.Open()
	if err != nil {
		return false
	}
	defer h.Close()
	errFound := errors.New("found")
	_, err = h.Lines(ctx, 0, func(line *wire.Line) error {
		if idOf("", line.Text) == e.ID {
			return errFound
		}
		return nil
	})
	if e.foundIn == nil {
		e.foundIn = map[job.FileID]bool{}
	}
	e.foundIn[other.ID] = errors.Is(err, errFound)
	return e.foundIn[other.ID]
}

// group gathers the copies of each log: first the server's own file, then other plain ones, then archives.
// Archives that hold several logs come last, since they cost the most to read.
func group(files []*File) []Log {
	rank := func(f *File) int {
		switch {
		case f.ArchiveKey() != f.Archive && f.IsArchive():
			return 3
		case f.IsArchive():
			return 2
		case !hasServersName(f.Name()):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(files, func(a, b *File) int {
		if a.ID != b.ID {
			return cmp.Compare(a.ID, b.ID)
		}
		return cmp.Compare(rank(a), rank(b))
	})
	var logs []Log
	for _, file := range files {
		if len(logs) == 0 || logs[len(logs)-1].ID != file.ID {
			logs = append(logs, Log{ID: file.ID})
		}
		last := &logs[len(logs)-1]
		last.Copies = append(last.Copies, file)
	}
	return logs
}
