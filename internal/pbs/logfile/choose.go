package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Listing is what a folder holds.
type Listing struct {
	// Logs are oldest first.
	Logs []Log
	// Ignored files are taken not to be logs. Unreadable ones are logs whose lines are being missed.
	Ignored, Unreadable []Finding
}

// Log is the files that begin with one line, and so are copies of each other, if of different lengths.
type Log struct {
	ID job.FileID
	// Copies has plain files before archives.
	Copies []*File
}

// Finding says why a file is not read.
type Finding struct {
	Name string
	Why  error
}

// choose sorts a folder's files into logs and strays.
func choose(entries []*entry, known func(job.FileID) bool) *Listing {
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.Path, b.Path) })
	dated := map[string][]*entry{}
	for _, e := range entries {
		if e.err == nil && e.ID != "" && Day(e.Name()) != "" {
			dated[Day(string(e.ID))] = append(dated[Day(string(e.ID))], e)
		}
	}
	listing := &Listing{}
	var files []*File
	var doubtful []Finding
	for _, e := range entries {
		finding := Finding{e.Name(), e.err}
		switch {
		case errors.Is(e.err, errNoRecord), errors.Is(e.err, errFolder):
			listing.Ignored = append(listing.Ignored, finding)
		case e.err != nil && Day(e.Name()) != "":
			listing.Unreadable = append(listing.Unreadable, finding)
		case e.err != nil:
			doubtful = append(doubtful, finding)
		case e.ID != "":
			if finding.Why = e.whyStray(dated[Day(string(e.ID))], known != nil && known(e.ID)); finding.Why != nil {
				listing.Ignored = append(listing.Ignored, finding)
			} else {
				files = append(files, &e.File)
			}
		}
	}
	// Beside logs that are named for their days, an unreadable file of another name is unlikely to be one.
	if len(dated) > 0 {
		listing.Ignored = append(listing.Ignored, doubtful...)
	} else {
		listing.Unreadable = append(listing.Unreadable, doubtful...)
	}
	listing.Logs = group(files)
	return listing
}

// whyStray recognises what grep, tail and cat make of logs. Taken for a log, it would repeat their records.
func (e *entry) whyStray(sameDay []*entry, known bool) error {
	if e.explicit || hasServersName(e.Name()) {
		return nil
	}
	dated := Day(e.Name()) != ""
	for _, other := range sameDay {
		switch {
		case other.ID == e.ID && !dated:
			return fmt.Errorf("it begins as %s does, which is read instead", other.Name())
		case other.ID == e.ID || known || other.ID.Stamp() > e.ID.Stamp():
		case !dated:
			return fmt.Errorf("%s covers that day, so it is taken for an excerpt; if it is a log, begin its name with its day", other.Name())
		case hasServersName(other.Name()) && e.beginsWithin(&other.File):
			return fmt.Errorf("it is an excerpt of %s", other.Name())
		}
	}
	return nil
}

// beginsWithin reports whether e's first line is one of other's. In doubt it is not, so that nothing is lost.
func (e *entry) beginsWithin(other *File) bool {
	found, looked := e.foundIn[other.ID]
	if looked {
		return found
	}
	h, err := other.Open()
	if err != nil {
		return false
	}
	defer h.Close()
	_, _ = h.Lines(0, func(line *wire.Line) error {
		if found = idOf("", line.Text) == e.ID; found {
			return io.EOF
		}
		return nil
	})
	if e.foundIn == nil {
		e.foundIn = map[job.FileID]bool{}
	}
	e.foundIn[other.ID] = found
	return found
}

func group(files []*File) []Log {
	rank := func(f *File) int {
		switch {
		case f.Archive != "":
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
