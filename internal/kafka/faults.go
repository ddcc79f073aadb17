package kafka

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A fault that lasts comes back with each attempt, and costs one line of log in this time.
const reminderInterval = 5 * time.Minute

// faultLog reports the faults that the clients work around by themselves. It is their kgo.Logger too.
type faultLog struct {
	log *slog.Logger

	mu     sync.Mutex
	logged map[string]time.Time
}

func newFaultLog(log *slog.Logger) *faultLog {
	return &faultLog{log: log, logged: map[string]time.Time{}}
}

func (f *faultLog) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (f *faultLog) Log(level kgo.LogLevel, message string, attributes ...any) {
	if level <= kgo.LogLevelWarn { // the graver, the lower
		f.warn("Kafka client: "+message, attributes...)
	}
}

func (f *faultLog) warn(message string, attributes ...any) {
	if !slices.ContainsFunc(attributes, isOwnStop) && f.isDue(message) {
		f.log.Warn(message, attributes...)
	}
}

func isOwnStop(attribute any) bool {
	err, _ := attribute.(error)
	return errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
}

func (f *faultLog) isDue(message string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.logged[message]) < reminderInterval {
		return false
	}
	f.logged[message] = time.Now()
	return true
}
