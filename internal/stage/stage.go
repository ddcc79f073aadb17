// Package stage holds what every stage is started with, and what it reports back.
package stage

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Func runs a stage until ctx ends, or until it meets an error that retrying cannot mend.
// An error that follows the end of ctx is not a failure.
type Func func(ctx context.Context, env Env) error

// Env is a stage's surroundings.
type Env struct {
	Config *config.Config
	// Bus is nil for a command that works without Kafka.
	Bus     *bus.Bus
	Log     *slog.Logger
	Stdout  io.Writer
	Metrics *prometheus.Registry
	Health  *Health
}

// NewEnv returns surroundings with no bus, and with metrics and health of their own.
func NewEnv(cfg *config.Config, log *slog.Logger, stdout io.Writer) Env {
	return Env{Config: cfg, Log: log, Stdout: stdout, Metrics: prometheus.NewRegistry(), Health: &Health{}}
}

// Source is the log that this host produces, and whose priorities it writes.
func (e Env) Source() wire.Source {
	return wire.Source{Cluster: e.Config.Cluster, Scheduler: e.Config.Scheduler}
}

// Health is what the stages of one process say of themselves.
type Health struct {
	mu     sync.Mutex
	stages map[string]error
}

// Set records why a stage cannot do its work now, or nil when it can.
func (h *Health) Set(stage string, problem error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stages == nil {
		h.stages = map[string]error{}
	}
	h.stages[stage] = problem
}

// All returns each stage's latest report.
func (h *Health) All() map[string]error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.stages)
}
