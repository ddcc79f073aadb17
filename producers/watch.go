package producers

import (
	"context"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

// watcher wakes the live follower. It only saves time: polling finds whatever it misses.
type watcher struct {
	written, renamed chan struct{}

	path   string
	events *fsnotify.Watcher
}

func watch(ctx context.Context, p *producer) *watcher {
	w := &watcher{written: make(chan struct{}, 1), renamed: make(chan struct{}, 1), path: string(p.env.Config.Logs)}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		p.env.Log.Warn("no file events, so the logs are only polled; raise fs.inotify.max_user_instances", "every", pollInterval, "error", err)
		return w
	}
	w.events = events
	go func() {
		defer events.Close()
		for {
			wake := w.renamed
			select {
			case <-ctx.Done():
				return
			case <-events.Errors: // events were lost
			case event := <-events.Events:
				if p.isBeforeLive(filepath.Base(event.Name)) {
					continue
				}
				if event.Op == fsnotify.Write {
					wake = w.written
				}
			}
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}()
	return w
}

// attach watches the folder, if it has appeared or been made again since the last call.
func (w *watcher) attach() {
	if w.events != nil && len(w.events.WatchList()) == 0 {
		_ = w.events.Add(w.path) // tried again at the next poll
	}
}
