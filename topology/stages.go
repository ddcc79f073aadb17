package topology

import (
	"context"
	"io"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/lag"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/producers"
	"github.com/qstream-hpc/qstream/sinks/opensearch"
	"github.com/qstream-hpc/qstream/sinks/qalter"
)

func (w *wiring) produce(ctx context.Context) error {
	options, err := w.producerOptions()
	if err != nil {
		return err
	}
	return producers.Run(ctx, options)
}

func (w *wiring) producerOptions() (producers.Options, error) {
	cfg := w.cfg
	if cfg.Logs == "" {
		const problem = "no PBS is configured on this host, so the accounting logs cannot be found"
		return producers.Options{}, config.Invalid("%s: give --logs PATH, or set PBS_CONF_FILE", problem)
	}
	zone, err := cfg.Zone()
	if err != nil {
		return producers.Options{}, err
	}
	return producers.Options{
		Source:       cfg.Source(),
		Logs:         string(cfg.Logs),
		Zone:         zone,
		Snapshots:    cfg.Snapshots,
		PBS:          cfg.PBS,
		Priority:     cfg.Priority,
		NewPBSClient: func() (*pbs.Client, error) { return pbs.New(pbs.OptionsOf(cfg)) },
		Bus:          w.bus,
		Log:          w.log,
		Metrics:      w.metrics,
		Health:       w.health,
		Checks:       w.checks,
	}, nil
}

func (w *wiring) process(ctx context.Context) error {
	return processors.Run(ctx, processors.Options{
		Roster:   w.roster,
		Settings: processors.SettingsOf(w.cfg),
		Bus:      w.bus,
		Log:      w.log,
		Metrics:  w.metrics,
		Health:   w.health,
		Checks:   w.checks,
	})
}

func (w *wiring) isIndexing() bool { return w.cfg.OpenSearch.URL != "" }

func (w *wiring) index(ctx context.Context) error { return opensearch.Run(ctx, w.indexOptions()) }

func (w *wiring) indexOptions() opensearch.Options {
	return opensearch.Options{
		Bus:        w.bus,
		OpenSearch: w.cfg.OpenSearch,
		Log:        w.log,
		Metrics:    w.metrics,
		Health:     w.health,
		Checks:     w.checks,
	}
}

func (w *wiring) prioritise(stdout io.Writer) stage {
	return func(ctx context.Context) error { return qalter.Run(ctx, w.qalterOptions(stdout)) }
}

func (w *wiring) qalterOptions(stdout io.Writer) qalter.Options {
	cfg := w.cfg
	return qalter.Options{
		Roster:  w.roster,
		Source:  cfg.Source(),
		Policy:  cfg.Policy(),
		Nodes:   cfg.Nodes,
		Gate:    cfg.Gate,
		PBS:     pbs.OptionsOf(cfg),
		Server:  cfg.PBS.Server,
		Checks:  w.checks,
		Bus:     w.bus,
		Health:  w.health,
		Log:     w.log,
		Stdout:  stdout,
		Metrics: w.metrics,
	}
}

// measureLag reports how far some consumer groups are behind.
func (w *wiring) measureLag(groups ...kafka.Group) stage {
	monitor := lag.Monitor{
		Groups:   groups,
		Indexing: w.isIndexing(),
		Log:      w.log,
		Metrics:  w.metrics,
		Health:   w.health,
	}
	return func(ctx context.Context) error { return monitor.Run(ctx, w.bus) }
}

// publishChecks lets doctor and the page know what this process's stages find.
func (w *wiring) publishChecks(ctx context.Context) error {
	return w.checks.Exchange(ctx, w.bus, false)
}

// exchangeChecks also learns what the stages of other processes find.
func (w *wiring) exchangeChecks(ctx context.Context) error {
	return w.checks.Exchange(ctx, w.bus, true)
}
