package main

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/topology"
)

func pageOptions(cfg *config.Config, log *slog.Logger) page.Options {
	return page.Options{
		Source:     cfg.Source(),
		Attributes: cfg.Attributes,
		Labels:     cfg.LabelNames(),
		Currency:   cfg.Costs.Currency,
		Resources:  cfg.Usage.Resources,
		Priority:   cfg.Priority,
		Indexing:   cfg.OpenSearch.URL != "",
		Log:        log,
	}
}

// pageWith leaves it to topology to complete the options, with what the page shares with the stages.
func pageWith(options page.Options) topology.NewPage {
	return func(metrics *prometheus.Registry, checks *health.Registry, roster func() *policy.Roster) topology.Page {
		options.Roster = roster
		options.Metrics = metrics
		options.Health = checks
		return page.New(options)
	}
}
