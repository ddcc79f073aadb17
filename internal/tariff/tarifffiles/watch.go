package tarifffiles

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/lib/filewatch"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Watcher holds the tariff in force, and can keep it up to date with its files.
type Watcher struct {
	inForce atomic.Pointer[tariff.Tariff]
	// cfg is the last configuration that could be read.
	cfg *config.Config
	// firstRead has the files that NewWatcher read.
	firstRead filewatch.Files
}

// NewWatcher reads the tariff for the first time. If that fails, the watcher prices nothing until the files are mended.
func NewWatcher(cfg *config.Config) (*Watcher, error) {
	w := &Watcher{cfg: cfg, firstRead: filewatch.Files{}}
	empty, _ := tariff.New(tariff.Costs{Currency: cfg.Costs.Currency}, nodeclass.Nodes{}) // only classes can fail
	w.inForce.Store(empty)
	w.firstRead.Note(cfg.File)
	return w, w.load(w.firstRead)
}

// Tariff is safe for concurrent use.
func (w *Watcher) Tariff() *tariff.Tariff { return w.inForce.Load() }

func (w *Watcher) load(read filewatch.Files) error {
	settings := w.cfg.Tariff()
	read.Note(settings.Files()...)
	loaded, err := Load(settings)
	if err == nil {
		w.inForce.Store(loaded)
	}
	return err
}

// reload reads the sheets even if the configuration is broken, since a slip there may have nothing to do with them.
func (w *Watcher) reload(read filewatch.Files) error {
	read.Note(w.cfg.File)
	var configErr error
	if read.IsRegular(w.cfg.File) {
		configErr = w.readConfig()
	}
	return errors.Join(configErr, w.load(read))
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
	filewatch.Watch(ctx, w.firstRead, func(read filewatch.Files) error {
		problem := w.reload(read)
		report(problem)
		if problem != nil {
			log.Error("the price book is broken, or another file of the tariff; the last good one stays in use",
				"error", problem)
			return problem
		}
		inForce := w.Tariff()
		log.Info("reloaded the price book, the rates and the labels", "instance_types", inForce.Book.Len(),
			"rates", len(inForce.Rates), "factors", len(inForce.Factors), "labels", len(inForce.Labels))
		return nil
	})
}
