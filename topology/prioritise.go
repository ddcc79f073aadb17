package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/sinks/qalter"
)

// Prioritise writes rungs to this controller's waiting jobs.
func Prioritise(ctx context.Context, env stage.Env) error { return qalter.Run(ctx, qalterOptions(env)) }

func prioritiseOnce(ctx context.Context, env stage.Env, view *queueview.View) error {
	return qalter.Once(ctx, qalterOptions(env), view)
}

func qalterOptions(env stage.Env) qalter.Options {
	cfg := env.Config
	return qalter.Options{
		Source:  cfg.Source(),
		Policy:  cfg.Policy(),
		Nodes:   cfg.Nodes,
		Gate:    cfg.Gate,
		PBS:     pbs.OptionsOf(cfg),
		Server:  cfg.PBS.Server,
		Bus:     env.Bus,
		Health:  env.Health,
		Log:     env.Log,
		Stdout:  env.Stdout,
		Metrics: env.Metrics,
	}
}
