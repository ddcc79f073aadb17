package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors"
)

// Process turns lines into events, job documents and usage.
func Process(ctx context.Context, env stage.Env) error {
	return processors.Run(ctx, processors.Options{
		Settings: processors.SettingsOf(env.Config),
		Bus:      env.Bus, Log: env.Log, Metrics: env.Metrics, Health: env.Health,
	})
}
