// Package rosterfiles reads the sheets that say whom a job counts for, and follows their changes.
package rosterfiles

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/lib/filewatch"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff/labelsheet"
)

// A label's date takes effect this long after it has come, at the latest.
const datesInterval = time.Minute

// Watcher holds the roster in force. It is safe for concurrent use.
type Watcher struct {
	cfg       *config.Config
	zone      *time.Location
	firstRead filewatch.Files

	mu     sync.Mutex
	roster *policy.Roster
}

// NewWatcher reads the sheets that the policy needs, which by default is none.
func NewWatcher(cfg *config.Config) (*Watcher, error) {
	w := &Watcher{cfg: cfg, zone: time.UTC, firstRead: filewatch.Files{}}
	if err := w.load(w.firstRead); err != nil {
		return nil, config.Invalid("%w", err)
	}
	if len(w.roster.Labels) == 0 {
		return w, nil
	}
	var err error
	w.zone, err = cfg.Zone()
	return w, err
}

// Roster returns the same one for as long as nothing can have changed.
func (w *Watcher) Roster() *policy.Roster {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.roster.Labels) > 0 && time.Since(w.roster.At) >= datesInterval {
		w.roster = &policy.Roster{Labels: w.roster.Labels, Members: w.roster.Members, At: time.Now().In(w.zone)}
	}
	return w.roster
}

func (w *Watcher) load(read filewatch.Files) error {
	roster := &policy.Roster{}
	for _, source := range w.cfg.Tariff().Labels {
		// Only the budgets' file tells which label they go by, and the sink does not read that.
		if source.Name != w.cfg.Priority.Among && w.cfg.Priority.OverBudget != policy.Last {
			continue
		}
		read.Note(source.File)
		label, err := labelsheet.Load(source)
		if err != nil {
			return err
		}
		roster.Labels = append(roster.Labels, label)
	}
	if path := string(w.cfg.Priority.Members); path != "" {
		read.Note(path)
		members, err := loadMembers(path)
		if err != nil {
			return fmt.Errorf("priority.members: %w", err)
		}
		roster.Members = members
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.roster = roster
	return nil
}

// Watch reads the sheets again whenever one changes, until ctx ends. A broken one leaves the last good roster in force.
func (w *Watcher) Watch(ctx context.Context, log *slog.Logger, status *health.Registry) {
	if len(w.firstRead) == 0 {
		return
	}
	filewatch.Watch(ctx, w.firstRead, func(read filewatch.Files) error {
		problem := w.load(read)
		status.Set("shares", problem)
		if problem != nil {
			log.Error("a sheet that priorities go by is broken; the last good one stays in use", "error", problem)
		}
		return problem
	})
}
