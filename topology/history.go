package topology

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/producers"
	"github.com/qstream-hpc/qstream/topology/forget"
	"github.com/qstream-hpc/qstream/topology/replay"
	"github.com/qstream-hpc/qstream/topology/verify"
)

// Replay rebuilds the configured cluster's index.
func Replay(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer, options replay.Options) error {
	bus, err := Attach(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	site := replay.Site{
		Source:     cfg.Source(),
		Bus:        bus,
		Processing: processors.SettingsOf(cfg),
		OpenSearch: cfg.OpenSearch,
		Log:        log,
		Health:     &health.Registry{},
		Stdout:     stdout,
	}
	return replay.Run(ctx, site, options)
}

// Verify compares the configured cluster's logs, its part of the raw topic and its index.
func Verify(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer) error {
	zone, err := cfg.Zone()
	if err != nil {
		return err
	}
	bus, err := Attach(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	return verify.Run(ctx, verify.Site{
		Source:     cfg.Source(),
		Logs:       string(cfg.Logs),
		Zone:       zone,
		Bus:        bus,
		OpenSearch: cfg.OpenSearch,
		Log:        log,
		Stdout:     stdout,
	})
}

// Forget takes files out of the configured cluster's history, or brings them back.
func Forget(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer, options forget.Options) error {
	bus, err := Attach(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	return forget.Run(ctx, bus, cfg.Source(), options, stdout)
}

// ProduceAgain sends one log as a further edition.
func ProduceAgain(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer, name string) error {
	bus, err := Attach(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	w := newWiring(cfg, log)
	w.bus = bus
	options, err := w.producerOptions()
	if err != nil {
		return err
	}
	id, err := producers.Again(ctx, options, name)
	if err == nil {
		fmt.Fprintf(stdout, "Sent %s as %s.\n", name, id)
	}
	return err
}
