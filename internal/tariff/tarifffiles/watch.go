package tarifffiles

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"sync/atomic"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const (
	// Polling also works on NFS, and through the links with which Kubernetes swaps files.
	pollInterval = 500 * time.Millisecond
	// A broken file is read and reported again this often, even if it does not change.
	brokenReminder = 5 * time.Minute
)

// Watcher holds the tariff in force, and can keep it up to date with its files.
type Watcher struct {
	inForce atomic.Pointer[tariff.Tariff]
	// cfg is the last configuration that could be read.
	cfg *config.Config
	// read has the files as they were just before they were last read.
	read map[string]fileState
}

// fileState changes whenever a file does. It is zero for one that is missing, or a pipe, which can be read only once.
type fileState struct {
	size, modified int64
	mode           os.FileMode
}

func stateOf(path string) fileState {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return fileState{}
	}
	return fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// NewWatcher reads the tariff for the first time.
func NewWatcher(cfg *config.Config) (*Watcher, error) {
	w := &Watcher{cfg: cfg}
	w.read = w.states()
	return w, w.load()
}

// Tariff is safe for concurrent use.
func (w *Watcher) Tariff() *tariff.Tariff { return w.inForce.Load() }

func (w *Watcher) states() map[string]fileState {
	settings := w.cfg.Tariff()
	states := map[string]fileState{w.cfg.File: stateOf(w.cfg.File)}
	for _, file := range settings.Files() {
		states[file] = stateOf(file)
	}
	return states
}

func (w *Watcher) load() error {
	loaded, err := Load(w.cfg.Tariff())
	if err == nil {
		w.inForce.Store(loaded)
	}
	return err
}

// reload reads the sheets even if the configuration is broken, since a slip there may have nothing to do with them.
func (w *Watcher) reload() error {
	configState := stateOf(w.cfg.File)
	var configErr error
	if configState != (fileState{}) {
		configErr = w.readConfig()
	}
	w.read = w.states()
	w.read[w.cfg.File] = configState
	return errors.Join(configErr, w.load())
}

func (w *Watcher) readConfig() error {
	cfg, err := w.cfg.Reread()
	if err != nil {
		return err
	}
	cfg.Costs.Exclusive = w.cfg.Costs.Exclusive // usage goes by it too, and has counted the live jobs already
	w.cfg = cfg
	return nil
}

// Watch reads the files again whenever one changes, until ctx ends. A broken one leaves the last
// good tariff in force. Report gets the outcome of each attempt.
func (w *Watcher) Watch(ctx context.Context, log *slog.Logger, report func(problem error)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	previous := w.read
	var problem error
	var tried time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		states := w.states()
		isBeingWritten := !maps.Equal(states, previous) // and so could end in the middle of a price
		previous = states
		isDue := !maps.Equal(states, w.read) || problem != nil && time.Since(tried) >= brokenReminder
		if isBeingWritten || !isDue {
			continue
		}

		problem = w.reload()
		tried = time.Now()
		report(problem)
		if problem != nil {
			log.Error("the price book is broken, or another file of the tariff; the last good one stays in use",
				"error", problem)
		} else {
			inForce := w.Tariff()
			log.Info("reloaded the price book, the rates and the labels", "instance_types", inForce.Book.Len(),
				"rates", len(inForce.Rates), "factors", len(inForce.Factors), "labels", len(inForce.Labels))
		}
	}
}
