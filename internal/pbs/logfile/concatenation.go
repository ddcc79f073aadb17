package logfile

// A concatenation, as cat makes of a month, has the id of its first day. Read as a copy of that day, it would
// give the later days a second time, under offsets that nothing knows for repeats. So it is split where
// another log begins, and each part is a copy of that log. It is also split where it lacks another log, so
// that this one is read in its turn. Other days stay in the part before them: an archive has to be unpacked
// from its beginning for each part that has news.

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// part is the place of a File within a concatenation.
type part struct {
	// Lines begin from start to before end. A file that grows has a new outline before more of it is read.
	start, end int64
	// isLast means that no other log follows, so a tail or an archive's damage may.
	isLast bool
	// earlier are the beginnings of the parts before this one.
	earlier []dayStart
}

// IsPart reports whether the file stands for a stretch of one that may hold several logs.
func (f *File) IsPart() bool { return f.part != nil }

// ArchiveKey tells an archive, or one part of it, from all others. It is part of the stored positions.
func (f *File) ArchiveKey() string {
	if f.part == nil || f.part.start == 0 && f.part.isLast {
		return f.Archive
	}
	return fmt.Sprintf("%s@%d-%d", f.Archive, f.part.start, f.part.end)
}

// ReadBefore returns how many of a part's bytes were read as more of an earlier log, before it was split off.
// Reached returns the end of what has been read of a log.
func (f *File) ReadBefore(reached func(job.FileID) job.Position) (length int64) {
	if f.part == nil {
		return 0
	}
	for _, earlier := range f.part.earlier {
		// What was read from another copy may go on with other lines than this one does.
		if at := reached(earlier.id); f.wasNamed(at.Name) {
			length = max(length, min(earlier.offset+at.Offset, f.part.end)-f.part.start)
		}
	}
	return length
}

// wasNamed reports whether a name is the file's, or was before the file was compressed.
func (f *File) wasNamed(name string) bool {
	return name == f.Name() || f.IsArchive() && name == strings.TrimSuffix(f.Name(), filepath.Ext(f.Name()))
}

// split returns a file's parts, of which there is one if no other log begins in it.
// Listed are the ids of the logs at hand, in order. Known may be nil.
func (f *File) split(ctx context.Context, listed []job.FileID, known func(job.FileID) bool) ([]*File, error) {
	o, err := f.outline(ctx)
	if err != nil {
		return nil, err
	}
	starts := []dayStart{o.days[0]}
	for i, day := range o.days[1:] {
		place, isListed := slices.BinarySearch(listed, day.id)
		dayBefore := o.days[i]
		followsOtherLog := place > 0 && listed[place-1] > dayBefore.id
		if isListed || followsOtherLog || known != nil && known(day.id) {
			starts = append(starts, day)
		}
	}
	parts := make([]*File, len(starts))
	for i, start := range starts {
		file := *f
		file.ID = start.id
		file.part = &part{start: start.offset, end: o.end, isLast: i == len(starts)-1, earlier: starts[:i]}
		file.Size = max(f.Size, o.end) - start.offset
		if !file.part.isLast {
			file.part.end = starts[i+1].offset
			file.Size = file.part.end - start.offset
		}
		parts[i] = &file
	}
	return parts, nil
}

// mayHoldDays spares the server's own files, which hold one day each, the cost of an outline. It also
// keeps a user who writes a record's likeness into a job's name from having such a file split.
func (f *File) mayHoldDays() bool { return !hasServersName(f.Name()) && !f.Unfinished }

// goesOnAfter reports whether f, which begins as day does, has another day just where that file ends.
// What grep takes from several days does not.
func (f *File) goesOnAfter(ctx context.Context, day *File) (bool, error) {
	whole, err := f.outline(ctx)
	if err != nil || len(whole.days) == 1 {
		return false, err
	}
	first, err := day.outline(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(whole.days, func(start dayStart) bool { return start.offset == first.end }), nil
}

// splitFollowed splits the concatenations among a folder's logs, and reports whether it could read them all.
func (f *Folder) splitFollowed(ctx context.Context, listing *Listing) (isSettled bool) {
	var listed []job.FileID
	for _, log := range listing.Logs {
		listed = append(listed, log.ID)
	}
	isSettled = true
	var files []*File
	for i, log := range listing.Logs {
		next := f.Newest()
		if i+1 < len(listing.Logs) {
			next = listing.Logs[i+1].ID
		}
		for _, file := range log.Copies {
			if !f.needsSplitting(file, next) {
				files = append(files, file)
				continue
			}
			parts, err := file.split(ctx, listed, f.Known)
			if err != nil {
				listing.Unreadable = append(listing.Unreadable, Finding{f.entries[file.Path].relative, err})
				isSettled = false
			}
			files = append(files, parts...)
		}
	}
	listing.Logs = group(files)
	return isSettled
}

// needsSplitting is false for the newest log, which may grow all the time. It is also false for a file that has
// been read to its end, unless the next log is new, or each start would read years of logs for their outlines.
func (f *Folder) needsSplitting(file *File, next job.FileID) bool {
	if !file.mayHoldDays() || next <= file.ID {
		return false
	}
	wasRead := file.Size <= f.Reached(file.ID).Offset
	if file.IsArchive() {
		wasRead = f.Recall(file.Archive) != ""
	}
	return !wasRead || f.Reached(next).Offset == 0
}
