package topology

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/topics"
)

// Run runs stages side by side until ctx ends or one fails, and returns when all have stopped.
func Run(ctx context.Context, env stage.Env, stages ...stage.Func) error {
	group, running := errgroup.WithContext(ctx)
	for _, run := range stages {
		group.Go(func() error { return run(running, env) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// Connected makes one stage of several that need Kafka. It waits for the brokers for as long as it takes.
func Connected(stages ...stage.Func) stage.Func {
	return func(ctx context.Context, env stage.Env) error {
		env.Health.Set("kafka", errConnecting)
		env, err := connect(ctx, env, true, topics.Ensure)
		if err != nil {
			return err
		}
		defer env.Bus.Close()
		env.Health.Set("kafka", nil)
		return Run(ctx, env, stages...)
	}
}
