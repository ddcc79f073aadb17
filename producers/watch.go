package producers

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

// watcher wakes the live follower. It only saves time: polling finds whatever it misses.
type watcher struct {
	// written says that a file has grown, and renamed that the folder may have changed in any other way.
	written, renamed chan struct{}

	path string
	// events is nil where the system gives none.
	events *fsnotify.Watcher
}

// watch passes on the events of a folder until ctx ends, but for those of the files that skip names.
func watch(ctx context.Context, path string, skip func(name string) bool, log *slog.Logger) *watcher {
	w := &watcher{written: make(chan struct{}, 1), renamed: make(chan struct{}, 1), path: path}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		log.Warn("no file events, so the logs are only polled; raise fs.inotify.max_user_instances",
			"every", pollInterval, "error", err)
		return w
	}
	w.events = events
	go w.forward(ctx, skip)
	return w
}

func (w *watcher) forward(ctx context.Context, skip func(name string) bool) {
	defer w.events.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.events.Errors: // events were lost, which a look at every file makes up for
			wake(w.renamed)
		case event := <-w.events.Events:
			switch {
			case skip(filepath.Base(event.Name)):
			case event.Op == fsnotify.Write:
				wake(w.written)
			default:
				wake(w.renamed)
			}
		}
	}
}

// wake never blocks: one wake-up that is waiting stands for any number.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// attach watches the folder, if it has appeared or been made again since the last call.
func (w *watcher) attach() {
	if w.events != nil && len(w.events.WatchList()) == 0 {
		_ = w.events.Add(w.path) // tried again at the next poll
	}
}
