package kafkatest

import (
	"log/slog"
	"strings"
	"sync"
)

// Log keeps what is logged, for a test to read while the work goes on. The zero Log is empty.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// Logger writes to the log, as text.
func (l *Log) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Count says how often a text has been logged.
func (l *Log) Count(text string) int { return strings.Count(l.String(), text) }
