package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/producers"
)

// Produce follows this controller's logs, and sends their lines to Kafka.
func Produce(ctx context.Context, env stage.Env) error {
	options, err := producerOptions(env)
	if err != nil {
		return err
	}
	return producers.Run(ctx, options)
}

func produceOnce(ctx context.Context, env stage.Env) error {
	options, err := producerOptions(env)
	if err != nil {
		return err
	}
	return producers.Once(ctx, options)
}

func producerOptions(env stage.Env) (producers.Options, error) {
	cfg := env.Config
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
		Bus:          env.Bus,
		Log:          env.Log,
		Metrics:      env.Metrics,
		Health:       env.Health,
	}, nil
}
