package processors

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/pricebook"
)

const (
	// Polling also works on NFS, and through the links with which Kubernetes swaps files.
	pricePollInterval = 500 * time.Millisecond
	// A broken book is read and reported again this often, even if it does not change.
	brokenBookReminder = 5 * time.Minute
)

// prices holds the tariff in force, and can keep it up to date with the price book's file.
type prices struct {
	inForce atomic.Pointer[tariff.Tariff]
	path    string
	// read is the file as it was just before it was last read.
	read fileState
}

// fileState changes whenever a file does. It is zero for one that is missing.
type fileState struct {
	size, modified int64
	mode           os.FileMode
}

func stateOf(path string) fileState {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{} // reading it will tell why
	}
	return fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// loadPrices reads the price book, if the settings name one.
func loadPrices(settings Settings) (*prices, error) {
	withoutBook, err := tariff.New(settings.costs, settings.nodes)
	if err != nil {
		return nil, err
	}
	p := &prices{path: settings.priceBook}
	p.inForce.Store(withoutBook)
	if p.path == "" {
		return p, nil
	}
	if err := p.readBook(); err != nil {
		return nil, config.Invalid("%w", err)
	}
	return p, nil
}

// tariff is safe for concurrent use.
func (p *prices) tariff() *tariff.Tariff { return p.inForce.Load() }

func (p *prices) readBook() error {
	p.read = stateOf(p.path)
	book, err := pricebook.Load(p.path, p.tariff().Region)
	if err != nil {
		return err
	}
	p.inForce.Store(p.tariff().WithBook(book))
	return nil
}

// watch reads the price book again whenever its file changes, until ctx ends.
// A broken file leaves the last good book in use, and shows in the log, the metrics and the health.
func (p *prices) watch(ctx context.Context, log *slog.Logger, metrics prometheus.Registerer, status *health.Registry) {
	if p.path == "" {
		return
	}
	broken := promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name: "qstream_process_price_book_broken",
		Help: "1 while the price book's file cannot be read and the last good book is in use.",
	})
	ticker := time.NewTicker(pricePollInterval)
	defer ticker.Stop()

	previous := p.read
	var problem error
	var tried time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		state := stateOf(p.path)
		isBeingWritten := state != previous // and so could end in the middle of a price
		previous = state
		isDue := state != p.read || problem != nil && time.Since(tried) >= brokenBookReminder
		if isBeingWritten || !isDue {
			continue
		}

		problem = p.readBook()
		tried = time.Now()
		status.Set("prices", problem)
		if problem != nil {
			broken.Set(1)
			log.Error("the price book is broken; the last good one stays in use", "error", problem)
		} else {
			broken.Set(0)
			log.Info("reloaded the price book", "file", p.path, "instance_types", p.tariff().Book.Len())
		}
	}
}
