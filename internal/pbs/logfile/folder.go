package logfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	// Every file is looked at this often, and whenever a folder's own time moves.
	relistEvery = 30 * time.Second
	// Some file systems keep times to the second, so two changes can leave one time.
	coarsestTime = 2 * time.Second
	// In between, only the files that changed last are looked at.
	warmFiles = 8
)

// Folder is a folder of logs, or one file, that is looked at again and again at little cost.
// Only Path is required.
type Folder struct {
	Path string
	// Skip names files that are of no interest to this reader.
	Skip func(name string) bool
	// Known reports whether a log has been read before. It is then no stray, whatever its name has become.
	Known func(job.FileID) bool
	// Recall returns the id of an archive that has been read before, or "".
	Recall func(archive string) job.FileID
	// Reached returns the end of what has been read of a log, and Newest the last log of which something has.
	// With these two, Known and Recall, concatenations are listed as their parts.
	Reached func(job.FileID) job.Position
	Newest  func() job.FileID
	// NULTimeout is how long NULs in the first line of a file that is being written may take to pass.
	NULTimeout time.Duration

	// entries are by path.
	entries map[string]*entry
	// warm are the entries that changed last.
	warm []*entry
	// tree is from the last reading of the folder's names.
	tree     tree
	relistAt time.Time
	// listing is nil if it must be chosen again. It points into the entries, so it shows
	// a file's growth by itself, and is dropped only when a file's place in it may change.
	listing *Listing
}

// Invalidate makes the next List look at every file.
func (f *Folder) Invalidate() { f.relistAt = time.Time{} }

// List returns what the folder holds. The result is valid until the next call.
func (f *Folder) List(ctx context.Context) (*Listing, error) {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		const remedy = "name the folder of accounting logs, usually PBS_HOME/server_priv/accounting"
		return nil, fmt.Errorf("%w; %s", explain(f.Path, err), remedy)
	case err != nil:
		return nil, explain(f.Path, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a folder nor a regular file, so it cannot be followed", f.Path)
	}
	if err := f.refresh(ctx, info); err != nil {
		return nil, explain(f.Path, err)
	}
	listing := f.listing
	if listing == nil {
		listing = choose(ctx, slices.Collect(maps.Values(f.entries)), f.Known)
		if f.Reached == nil || f.splitFollowed(ctx, listing) {
			f.listing = listing
		}
	}
	if ctx.Err() != nil {
		// Files whose reading was cut short must not be remembered as damaged.
		f.entries = nil
		f.listing = nil
		f.Invalidate()
		return nil, ctx.Err()
	}
	return listing, nil
}

// refresh looks at every file if names may have come or gone, and otherwise only at the warm ones.
func (f *Folder) refresh(ctx context.Context, folder fs.FileInfo) error {
	now := time.Now()
	hasChanged := f.tree.hasChanged()
	if folder.IsDir() && !hasChanged && !now.After(f.relistAt) {
		f.lookAtWarm(ctx)
		return nil
	}
	found, err := walk(f.Path, folder, f.Skip)
	if err != nil {
		return err
	}
	f.tree = found
	f.lookAtAll(ctx, folder.IsDir())
	f.relistAt = now.Add(relistEvery)
	if hasChanged {
		f.relistAt = now.Add(coarsestTime)
	}
	return nil
}

func (f *Folder) lookAtWarm(ctx context.Context) {
	for _, e := range f.warm {
		if exists := f.look(ctx, e); !exists {
			delete(f.entries, e.Path)
			f.listing = nil
			f.Invalidate()
		}
	}
}

func (f *Folder) lookAtAll(ctx context.Context, isDir bool) {
	entries := make(map[string]*entry, len(f.entries))
	for _, found := range f.tree.files {
		if ctx.Err() != nil {
			break // List says so
		}
		e := f.entries[found.path]
		if e == nil {
			e = &entry{File: File{Path: found.path}, relative: found.relative, explicit: !isDir}
		}
		if exists := f.look(ctx, e); exists {
			entries[e.Path] = e
		}
	}
	if !maps.Equal(entries, f.entries) {
		f.listing = nil
	}
	f.entries = entries
	newestFirst := slices.SortedFunc(maps.Values(entries), func(a, b *entry) int {
		return b.Modified.Compare(a.Modified)
	})
	f.warm = newestFirst[:min(len(newestFirst), warmFiles)]
}

// look brings an entry up to date, and reports whether it is still a regular file or a folder.
func (f *Folder) look(ctx context.Context, e *entry) (exists bool) {
	before := *e
	info, err := os.Stat(e.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false
	case err != nil:
		e.info = nil
		e.err = explain(e.Path, err)
	case info.IsDir():
		*e = entry{File: File{Path: e.Path}, relative: e.relative, err: f.tree.whyNotEntered(e.Path)}
	case !info.Mode().IsRegular():
		return false
	case e.isUnchanged(info):
		return true
	default:
		e.version = e.Version()
		f.identify(ctx, e)
		e.info = info
		e.Modified = info.ModTime()
	}
	if e.ID != before.ID {
		e.foundIn = nil
	}
	if !e.isListedAs(&before) {
		f.listing = nil
	}
	return !errors.Is(e.err, fs.ErrNotExist)
}

// identify waits for NULs in a new first line to pass. The id follows from that line, so one
// that was taken too early would make two logs of one file, and its lines would be sent twice.
func (f *Folder) identify(ctx context.Context, e *entry) {
	knownID := e.ID
	deadline := time.Now().Add(f.NULTimeout)
	for {
		e.File, e.err = identify(ctx, e.Path, e.isTrusted(), f.Recall)
		isNew := !e.Unfinished && e.ID != knownID
		mayChange := isNew && e.startsWithNUL && e.mayHavePassingNULs(e.Modified)
		if !mayChange || time.Now().After(deadline) {
			return
		}
		if err := retry.Sleep(ctx, f.NULTimeout/20); err != nil {
			return // List says so
		}
	}
}
