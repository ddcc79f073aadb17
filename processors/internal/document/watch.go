package document

import (
	"context"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/tariff/pricebook"
)

const (
	// Polling also works on NFS, and through the links with which Kubernetes swaps files.
	pollInterval = 500 * time.Millisecond
	reminder     = 5 * time.Minute
)

// fileState changes whenever a file does. It is zero for one that is missing.
type fileState struct {
	size, modified int64
	mode           os.FileMode
}

func stateOf(path string) fileState {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{}
	}
	return fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

func (b *Builder) loadBook() error {
	book, err := pricebook.Load(b.bookPath, b.costs.Region)
	if err == nil {
		b.book.Store(book)
	}
	return err
}

// Watch reloads the price book whenever its file changes, until ctx ends.
// A broken file leaves the last good book in use, and shows in the log, the metrics and the health.
func (b *Builder) Watch(ctx context.Context, env stage.Env) {
	if b.bookPath == "" {
		return
	}
	broken := promauto.With(env.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "qstream_process_price_book_broken",
		Help: "1 while the price book's file cannot be read and the last good book is in use.",
	})
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	loaded, previous := b.loaded, b.loaded
	var failed time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A file that is still being written could end in the middle of a price.
		state := stateOf(b.bookPath)
		settled := state == previous
		previous = state
		if !settled || state == loaded && (failed.IsZero() || time.Since(failed) < reminder) {
			continue
		}
		loaded = state
		err := b.loadBook()
		env.Health.Set("prices", err)
		if err != nil {
			failed = time.Now()
			broken.Set(1)
			env.Log.Error("the price book is broken; the last good one stays in use", "error", err)
			continue
		}
		failed = time.Time{}
		broken.Set(0)
		env.Log.Info("reloaded the price book", "file", b.bookPath, "instance_types", b.book.Load().Len())
	}
}
