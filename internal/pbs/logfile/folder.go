package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

const (
	// Every file is looked at this often, and whenever the folder's own time moves.
	relistEvery = 30 * time.Second
	// Some file systems keep times to the second, so two changes can leave one time.
	coarsestTime = 2 * time.Second
	// Between listings, only the files that changed last are looked at.
	warmFiles = 8
)

var errFolder = errors.New("it is a folder, and only files directly in the one named are read")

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
	// Patience is how long NULs in the first line of a file that is being written may take to pass.
	Patience time.Duration

	entries  map[string]*entry
	warm     []*entry
	modified time.Time
	relistAt time.Time
	listing  *Listing
}

// entry is a name in the folder, and what was found under it.
type entry struct {
	File
	info     fs.FileInfo
	err      error
	explicit bool
	// foundIn remembers in which logs the first line has been looked for.
	foundIn map[job.FileID]bool
}

// Invalidate makes the next Scan look at every file.
func (f *Folder) Invalidate() { f.relistAt = time.Time{} }

// Scan returns what the folder holds. The result is valid until the next call.
func (f *Folder) Scan() (*Listing, error) {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; name the folder of accounting logs, usually PBS_HOME/server_priv/accounting", explain(f.Path, err))
	case err != nil:
		return nil, explain(f.Path, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a folder nor a regular file, so it cannot be followed", f.Path)
	}
	moved := !info.ModTime().Equal(f.modified)
	if now := time.Now(); moved || now.After(f.relistAt) || !info.IsDir() {
		if err := f.list(info.IsDir()); err != nil {
			return nil, explain(f.Path, err)
		}
		f.modified, f.relistAt = info.ModTime(), now.Add(relistEvery)
		if moved {
			f.relistAt = now.Add(coarsestTime)
		}
	} else {
		for _, e := range f.warm {
			if !f.look(e) {
				delete(f.entries, e.Name())
				f.listing = nil
				f.Invalidate()
			}
		}
	}
	if f.listing == nil {
		f.listing = choose(slices.Collect(maps.Values(f.entries)), f.Known)
	}
	return f.listing, nil
}

func (f *Folder) list(isDir bool) error {
	dir, names := filepath.Dir(f.Path), []string{filepath.Base(f.Path)}
	if isDir {
		folder, err := os.Open(f.Path)
		if err != nil {
			return err
		}
		defer folder.Close()
		if names, err = folder.Readdirnames(0); err != nil {
			return err
		}
		dir = f.Path
	}
	entries := make(map[string]*entry, len(f.entries))
	for _, name := range names {
		if isDir && f.Skip != nil && f.Skip(name) {
			continue
		}
		e := f.entries[name]
		if e == nil {
			e = &entry{File: File{Path: filepath.Join(dir, name)}, explicit: !isDir}
		}
		if f.look(e) {
			entries[name] = e
		}
	}
	if !maps.Equal(entries, f.entries) {
		f.listing = nil
	}
	f.entries = entries
	f.warm = slices.SortedFunc(maps.Values(entries), func(a, b *entry) int { return b.Modified.Compare(a.Modified) })
	f.warm = f.warm[:min(len(f.warm), warmFiles)]
	return nil
}

// look brings an entry up to date, and reports whether it is still a regular file or a folder.
func (f *Folder) look(e *entry) bool {
	info, err := os.Stat(e.Path)
	if err == nil && info.IsDir() {
		if !errors.Is(e.err, errFolder) {
			*e, f.listing = entry{File: File{Path: e.Path}, err: errFolder}, nil
		}
		return true
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return false
	}
	if err == nil && e.isUnchanged(info) {
		return true
	}
	before := *e
	if e.info, e.err = info, explain(e.Path, err); err == nil {
		f.identify(e)
		e.Modified = info.ModTime()
	}
	if e.ID != before.ID {
		e.foundIn = nil
	}
	if e.ID != before.ID || e.Unfinished != before.Unfinished || e.Archive != before.Archive || fmt.Sprint(e.err) != fmt.Sprint(before.err) {
		f.listing = nil
	}
	return !errors.Is(e.err, fs.ErrNotExist)
}

// isUnchanged is false after a failure that is not the content's fault, since chmod or a server's return changes no time.
func (e *entry) isUnchanged(info fs.FileInfo) bool {
	settled := e.err == nil || e.Archive != "" || errors.Is(e.err, errNoRecord)
	return settled && e.info != nil && os.SameFile(info, e.info) && info.Size() == e.info.Size() && info.ModTime().Equal(e.info.ModTime())
}

func (f *Folder) identify(e *entry) {
	known, deadline := e.ID, time.Now().Add(f.Patience)
	for {
		e.File, e.err = identify(e.Path, e.explicit || hasServersName(e.Name()), f.Recall)
		if !e.startsWithNUL || e.Unfinished || e.ID == known || !isBeingWritten(e.Archive, e.Modified) || time.Now().After(deadline) {
			return
		}
		time.Sleep(f.Patience / 20)
	}
}
