package balances

import (
	"context"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/lib/filewatch"
)

// sheet holds the budgets in force, and keeps them up to date with their file.
type sheet struct {
	options Options
	// changed is called after each attempt to read the file.
	changed   func()
	firstRead filewatch.Files

	book     atomic.Pointer[budget.Book]
	isBroken atomic.Bool
	broken   prometheus.Gauge
}

func newSheet(options Options, changed func()) *sheet {
	s := &sheet{options: options, changed: changed, firstRead: filewatch.Files{}}
	s.broken = promauto.With(options.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "qstream_budget_file_broken",
		Help: "1 while the budgets' file is broken, and the last good one, if there was any, is in use.",
	})
	_ = s.load(s.firstRead) // it has been reported
	return s
}

func (s *sheet) watch(ctx context.Context) { filewatch.Watch(ctx, s.firstRead, s.load) }

func (s *sheet) load(read filewatch.Files) error {
	defer s.changed()
	read.Note(s.options.Sheet.File)
	book, err := budgetsheet.Load(s.options.Sheet)
	s.options.Health.Set("budgets", err)
	s.isBroken.Store(err != nil)
	if err == nil {
		s.book.Store(book)
		s.broken.Set(0)
		s.options.Log.Info("read the budgets", "field", book.Field, "budgets", len(book.All))
		return nil
	}
	s.broken.Set(1)
	if s.book.Load() == nil {
		s.options.Log.Error("the budgets' file is broken, so no balance is known and nobody is over budget",
			"error", err)
	} else {
		s.options.Log.Error("the budgets' file is broken; the last good one stays in use", "error", err)
	}
	return err
}
