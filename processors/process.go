// Package processors turns the raw topic's lines into events, priced job documents and each
// user's usage. The logic is in internal/core; this package feeds it from Kafka or from files.
package processors

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/processors/internal/balances"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// Options are what Run needs.
type Options struct {
	Settings Settings
	Bus      *kafka.Bus
	Log      *slog.Logger
	Metrics  prometheus.Registerer
	Health   *health.Registry
	Checks   *selfcheck.Monitor
	// Roster returns the one in force.
	Roster func() *policy.Roster
}

// Run processes this copy's share of the raw topic until ctx ends.
func Run(ctx context.Context, o Options) error {
	watcher, err := tarifffiles.NewWatcher(o.Settings.cfg)
	if err != nil {
		return err
	}
	go watcher.Watch(ctx, o.Log, reportTariff(o.Metrics, o.Health))
	metrics := newMetrics(o.Metrics)
	options := core.Options{Stream: o.Bus.Stream, Tariff: watcher.Tariff, Usage: &o.Settings.usage}
	keeper, err := newKeeper(o)
	if err != nil {
		return err
	}
	if keeper != nil {
		go keeper.Run(ctx)
	}
	o.Health.Set("process", nil)

	work := func(ctx context.Context, claim *kafka.Claim) error {
		if err := o.Bus.AwaitUse(ctx, claim); err != nil {
			return err
		}
		saver := newSaver(o.Bus, o.Log, claim.Partition)
		state, next, err := saver.restore(ctx, options)
		if err != nil {
			return err
		}
		meter, err := newMeter(ctx, o, keeper, state, claim.Partition)
		if err != nil {
			return err
		}
		defer meter.close()
		outbox := newOutbox(o.Bus, state, metrics, newJudge(o.Settings.cfg.Priority, o.Roster, meter))
		defer outbox.forgetMetrics()
		w := &worker{
			bus: o.Bus, log: o.Log, claim: claim, checks: o.Checks,
			options: options, core: state, outbox: outbox, saver: saver, meter: meter, next: next,
		}
		return w.run(ctx)
	}
	// A worker that finds the jobs topic empty lets the sink know what it has missed.
	return o.Bus.RestartIfReplaced(ctx, kafka.Jobs, func(ctx context.Context) error {
		return o.Bus.JoinGroup(ctx, kafka.Processors, kafka.Raw, work)
	})
}

// newKeeper returns nil for a site without budgets.
func newKeeper(o Options) (*balances.Keeper, error) {
	if o.Settings.cfg.Budgets.File == "" {
		return nil, nil
	}
	sheet, err := budgetsheet.SettingsOf(o.Settings.cfg)
	if err != nil {
		return nil, err
	}
	options := balances.Options{Sheet: sheet, Bus: o.Bus, Log: o.Log, Metrics: o.Metrics, Health: o.Health}
	return balances.NewKeeper(options), nil
}

// reportTariff shows in the metrics and the health whether the tariff's files could be read.
func reportTariff(metrics prometheus.Registerer, status *health.Registry) func(error) {
	broken := promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name: "qstream_process_price_book_broken",
		Help: "1 while the price book, the configuration or a label's sheet is broken, and the last good is in use.",
	})
	return func(problem error) {
		status.Set("prices", problem)
		if problem != nil {
			broken.Set(1)
		} else {
			broken.Set(0)
		}
	}
}
