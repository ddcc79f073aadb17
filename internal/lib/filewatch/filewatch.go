// Package filewatch reads files again when they change.
package filewatch

import (
	"context"
	"maps"
	"os"
	"time"
)

const (
	// Polling also works on NFS, and through the links with which Kubernetes swaps files.
	pollInterval = 500 * time.Millisecond
	// A broken file is read and reported again this often, even if it does not change.
	brokenReminder = 5 * time.Minute
)

// Files has the state of each file just before it was read.
type Files map[string]state

// state changes whenever a file does. It is zero for one that is missing, or a pipe.
type state struct {
	size, modified int64
	mode           os.FileMode
}

func stateOf(path string) state {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return state{}
	}
	return state{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// Note is called before the files are read, so that a change in between is not missed.
func (f Files) Note(paths ...string) {
	for _, path := range paths {
		f[path] = stateOf(path)
	}
}

// IsRegular is false for a noted file that was missing, or a pipe, which can be read only once.
func (f Files) IsRegular(path string) bool { return f[path] != state{} }

func (f Files) now() Files {
	now := Files{}
	for path := range f {
		now.Note(path)
	}
	return now
}

// Watch calls reload whenever one of the files that were last read has changed, until ctx ends.
// Reload notes the files that it reads, and returns what is wrong with them.
func Watch(ctx context.Context, read Files, reload func(Files) error) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	previous := read
	var problem error
	var tried time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := read.now()
		isBeingWritten := !maps.Equal(now, previous) // and so could end in the middle of a number
		previous = now
		isDue := !maps.Equal(now, read) || problem != nil && time.Since(tried) >= brokenReminder
		if isBeingWritten || !isDue {
			continue
		}
		read = Files{}
		problem = reload(read)
		tried = time.Now()
	}
}
