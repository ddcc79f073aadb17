package topology

import (
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
)

// Page is the live page. Run keeps it up to date, and measures the lag of the consumer groups.
type Page interface {
	http.Handler
	Run(ctx context.Context, bus *kafka.Bus) error
}

// Shared is what the page has in common with the stages of its process.
type Shared struct {
	Metrics *prometheus.Registry
	Health  *health.Registry
	Checks  *selfcheck.Monitor
	// Roster returns the one in force.
	Roster func() *policy.Roster
}

// NewPage makes the page of a process.
type NewPage func(Shared) Page

func (w *wiring) shared() Shared {
	return Shared{Metrics: w.metrics, Health: w.health, Checks: w.checks, Roster: w.roster}
}

// Run runs all stages that the configuration calls for, and the page if there is an address for it.
// Stdout takes the qalter commands of a dry run.
func Run(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer, newPage NewPage) error {
	w, err := newRankingWiring(ctx, cfg, log)
	if err != nil {
		return err
	}
	stages := []stage{w.produce, w.process, w.exchangeChecks}
	if w.isIndexing() {
		stages = append(stages, w.index)
	}
	if cfg.Priority.Enabled {
		stages = append(stages, w.prioritise(stdout))
	}
	if cfg.Listen != "" {
		return w.serve(ctx, newPage(w.shared()), stages...)
	}
	stages = append(stages, w.measureLag(kafka.Processors, kafka.Indexers))
	return w.serve(ctx, nil, stages...)
}

// Produce follows this controller's logs, and sends their lines to Kafka.
func Produce(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	w := newWiring(cfg, log)
	return w.serve(ctx, nil, w.produce, w.publishChecks, w.measureLag())
}

// Process turns lines into events, job documents and usage.
func Process(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	w, err := newRankingWiring(ctx, cfg, log)
	if err != nil {
		return err
	}
	return w.serve(ctx, nil, w.process, w.exchangeChecks, w.measureLag(kafka.Processors))
}

// Index writes job documents to OpenSearch.
func Index(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	w := newWiring(cfg, log)
	return w.serve(ctx, nil, w.index, w.publishChecks, w.measureLag(kafka.Indexers))
}

// Prioritise writes rungs to this controller's waiting jobs. Stdout takes the commands of a dry run.
func Prioritise(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer) error {
	w, err := newRankingWiring(ctx, cfg, log)
	if err != nil {
		return err
	}
	return w.serve(ctx, nil, w.prioritise(stdout), w.publishChecks, w.measureLag())
}

// ServePage serves the page, and runs no stage.
func ServePage(ctx context.Context, cfg *config.Config, log *slog.Logger, newPage NewPage) error {
	w, err := newRankingWiring(ctx, cfg, log)
	if err != nil {
		return err
	}
	return w.serve(ctx, newPage(w.shared()), w.exchangeChecks)
}

// Simulation stands in for PBS. Run writes its log, and Write takes the qalter commands of a dry run.
type Simulation interface {
	io.Writer
	Run(ctx context.Context) error
}

// Simulate runs a simulated cluster with its stages and the page.
func Simulate(ctx context.Context, cfg *config.Config, log *slog.Logger, cluster Simulation, newPage NewPage) error {
	w, err := newRankingWiring(ctx, cfg, log)
	if err != nil {
		return err
	}
	return w.serve(ctx, newPage(w.shared()), cluster.Run, w.produce, w.process, w.prioritise(cluster))
}
