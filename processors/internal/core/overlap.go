package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Overlap is two files that have records of the same time, though a server writes one file after another.
type Overlap struct{ Earlier, Later *File }

// Overlaps come from another server's log, or from an excerpt. The editions of one log are none.
func (l *Log) Overlaps() (overlaps []Overlap) {
	var longest *File
	for _, file := range l.DatedFiles() {
		if longest != nil && file.Began < longest.Ended && file.ID.Original() != longest.ID.Original() {
			overlaps = append(overlaps, Overlap{longest, file})
		}
		if longest == nil || file.Ended > longest.Ended {
			longest = file
		}
	}
	return overlaps
}

// DatedFiles are those that have a record, in the order of their first.
func (l *Log) DatedFiles() []*File {
	files := slices.DeleteFunc(slices.Collect(maps.Values(l.Files)), func(file *File) bool { return file.Began == 0 })
	slices.SortFunc(files, func(a, b *File) int {
		return cmp.Or(cmp.Compare(a.Began, b.Began), cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.ID, b.ID))
	})
	return files
}

// noteEdition is called for each file before it is opened.
func (l *Log) noteEdition(id job.FileID) {
	if id.Stamp() > l.live.Newest.Stamp() {
		l.Edited = ""
	}
	if id == id.Original() {
		return
	}
	for other := range l.Files {
		if other.Original() == id.Original() {
			l.Edited = id
		}
	}
}
