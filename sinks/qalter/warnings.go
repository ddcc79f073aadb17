package qalter

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
)

// Each kind of trouble costs one line of log in this time.
const reminder = 5 * time.Minute

// warnings belongs to one goroutine.
type warnings struct {
	log  *slog.Logger
	said map[string]time.Time
}

func newWarnings(log *slog.Logger) *warnings {
	return &warnings{log: log, said: map[string]time.Time{}}
}

func (w *warnings) warn(message string, cause error) {
	if !errors.Is(cause, context.Canceled) && w.isDue(message) {
		w.log.Warn(message, "error", cause)
	}
}

func (w *warnings) advise(trouble pbs.Trouble) {
	if w.isDue(trouble.Finding) {
		w.log.Warn(trouble.Finding, "remedy", trouble.Remedy)
	}
}

func (w *warnings) isDue(message string) bool {
	if time.Since(w.said[message]) < reminder {
		return false
	}
	w.said[message] = time.Now()
	return true
}
