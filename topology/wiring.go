// Package topology creates the topics, and wires the stages together.
//
// run.go says which stages each command starts, and stages.go what each stage is given.
// The functions take internal types on purpose: they are for the qstream command, and are no API.
package topology

import (
	"context"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/rosterfiles"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/topology/internal/monitor"
)

// wiring is what the stages of one process share. No stage sees it: each is given options of its own.
type wiring struct {
	cfg     *config.Config
	log     *slog.Logger
	metrics *prometheus.Registry
	health  *health.Registry
	checks  *selfcheck.Monitor
	// roster returns the one in force. Only a process that ranks jobs, or judges their order, has one.
	roster func() *policy.Roster
	// bus is nil until the brokers have answered. No stage starts before that.
	bus *kafka.Bus
}

func newWiring(cfg *config.Config, log *slog.Logger) *wiring {
	w := &wiring{cfg: cfg, log: log, metrics: prometheus.NewRegistry(), health: &health.Registry{}}
	w.checks = selfcheck.New(cfg.Source(), log, w.metrics, w.health)
	return w
}

// newRankingWiring also reads the sheets that priorities go by, and follows them until ctx ends.
func newRankingWiring(ctx context.Context, cfg *config.Config, log *slog.Logger) (*wiring, error) {
	watcher, err := rosterfiles.NewWatcher(cfg)
	if err != nil {
		return nil, err
	}
	w := newWiring(cfg, log)
	w.roster = watcher.Roster
	go watcher.Watch(ctx, log, w.health)
	return w, nil
}

// stage runs until ctx ends, or until it meets an error that retrying cannot mend.
type stage func(ctx context.Context) error

// serve runs stages until ctx ends or one fails. The page may be nil.
//
// HTTP does not wait for Kafka, so that during an outage the process can say why it is not ready.
func (w *wiring) serve(ctx context.Context, page Page, stages ...stage) error {
	if page != nil {
		stages = append(stages, func(ctx context.Context) error { return page.Run(ctx, w.bus) })
	}
	all := []stage{w.onceConnected(stages), w.checks.Show}
	if page != nil || w.cfg.Listen != "" {
		all = append(all, w.serveHTTP(page))
	}
	return runTogether(ctx, all...)
}

var errConnecting = errors.New("connecting to the brokers")

// onceConnected makes one stage of several that need Kafka. It waits for the brokers for as long as it takes.
func (w *wiring) onceConnected(stages []stage) stage {
	return func(ctx context.Context) error {
		w.health.Set("kafka", errConnecting)
		bus, err := connect(ctx, w.cfg, w.log, awaitTopics)
		if err != nil {
			return err
		}
		defer bus.Close()
		bus.Health = w.health
		w.bus = bus
		w.health.Set("kafka", nil)
		return runTogether(ctx, append(stages, w.inspectTopics)...)
	}
}

func (w *wiring) inspectTopics(ctx context.Context) error {
	keepInspecting(ctx, w.bus, w.cfg.Kafka, w.log, inspectInterval)
	return nil
}

// serveHTTP serves metrics and health, and the page unless that is nil.
func (w *wiring) serveHTTP(page Page) stage {
	return func(ctx context.Context) error {
		options := monitor.Options{Address: w.cfg.Listen, Log: w.log, Metrics: w.metrics, Health: w.health, Page: page}
		if page != nil {
			password, err := w.cfg.Page.ReadPassword()
			if err != nil {
				return err
			}
			options.Login = monitor.Login{Username: w.cfg.Page.Username, Password: password}
		}
		return monitor.Serve(ctx, options)
	}
}

// runTogether runs stages side by side until ctx ends or one fails, and returns when all have stopped.
func runTogether(ctx context.Context, stages ...stage) error {
	group, running := errgroup.WithContext(ctx)
	for _, run := range stages {
		group.Go(func() error { return run(running) })
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return nil // an error that follows a stop is no failure
	}
	return err
}
