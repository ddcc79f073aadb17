package main

import (
	"context"
	"log/slog"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/api"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page/statejson"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/topology"
)

// newPage reads the files that the page needs, and follows the tariff's until ctx ends. It leaves it
// to topology to complete the options, with what the page shares with the stages.
func newPage(ctx context.Context, cfg *config.Config, log *slog.Logger, isSimulated bool) (topology.NewPage, error) {
	zone, err := cfg.Zone()
	if err != nil {
		return nil, err
	}
	// The page is of use on a host that lacks the tariff's files, and says that it does.
	prices, pricesProblem := tarifffiles.NewWatcher(cfg)
	labels := cfg.LabelNames()
	options := page.Options{
		Live: live.Options{
			Policy: cfg.Policy(), Resources: cfg.Usage.Resources, Indexing: cfg.OpenSearch.URL != "",
			Simulated: isSimulated, Log: log,
		},
		Archive: archive.Options{
			Tariff: prices.Tariff, Labels: labels, Attributes: cfg.Attributes, MostRuns: cfg.Page.RunsKept, Log: log,
		},
		API: api.Options{
			Tariff: prices.Tariff, Zone: zone, Attributes: cfg.Attributes, HasBudgets: cfg.Budgets.File != "",
			Capacity: capacityOf(ctx, cfg, log),
		},
		StateJSON: statejson.Options{
			Source: cfg.Source(), Attributes: cfg.Attributes, Labels: labels, Currency: cfg.Costs.Currency,
		},
	}
	return func(shared topology.Shared) topology.Page {
		shared.Health.Set("prices", pricesProblem)
		// A processor beside the page logs the same, and sets the same health.
		report := func(problem error) { shared.Health.Set("prices", problem) }
		go prices.Watch(ctx, slog.New(slog.DiscardHandler), report)
		options.Live.Metrics = shared.Metrics
		options.Live.Health = shared.Health
		options.Live.Checks = shared.Checks
		options.Live.Roster = shared.Roster
		return page.New(options)
	}, nil
}
