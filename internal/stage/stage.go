// Package stage holds what every stage is started with, and what it reports back.
package stage

import (
	"context"
	"io"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
)

// Func runs a stage until ctx ends, or until it meets an error that retrying cannot mend.
// An error that follows the end of ctx is not a failure.
type Func func(ctx context.Context, env Env) error

// Env is a stage's surroundings.
type Env struct {
	Config *config.Config
	// Bus is nil for a command that works without Kafka.
	Bus     *kafka.Bus
	Log     *slog.Logger
	Stdout  io.Writer
	Metrics *prometheus.Registry
	Health  *health.Registry
}

// NewEnv returns surroundings with no bus, and with metrics and health of their own.
func NewEnv(cfg *config.Config, log *slog.Logger, stdout io.Writer) Env {
	return Env{Config: cfg, Log: log, Stdout: stdout, Metrics: prometheus.NewRegistry(), Health: &health.Registry{}}
}

// Source is the log that this host produces, and whose priorities it writes.
func (e Env) Source() job.Source {
	return job.Source{Cluster: e.Config.Cluster, Scheduler: e.Config.Scheduler}
}
