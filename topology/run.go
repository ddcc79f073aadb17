package topology

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/lag"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/topology/internal/monitor"
	"github.com/qstream-hpc/qstream/topology/internal/topics"
)

// Run runs stages side by side until ctx ends or one fails, and returns when all have stopped.
func Run(ctx context.Context, env stage.Env, stages ...stage.Func) error {
	group, running := errgroup.WithContext(ctx)
	for _, run := range stages {
		group.Go(func() error { return run(running, env) })
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return nil // an error that follows a stop is no failure
	}
	return err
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

// Serve runs stages until they are stopped. It serves the page unless that is nil, and metrics if there is an address.
func Serve(ctx context.Context, env stage.Env, page http.Handler, stages ...stage.Func) error {
	all := []stage.Func{Connected(stages...)}
	if page != nil || env.Config.Listen != "" {
		all = append(all, serveHTTP(page))
	}
	return Run(ctx, env, all...)
}

// serveHTTP is a stage that serves metrics and health, and the page unless that is nil.
func serveHTTP(page http.Handler) stage.Func {
	return func(ctx context.Context, env stage.Env) error {
		return monitor.Serve(ctx, monitor.Options{
			Address: env.Config.Listen,
			Log:     env.Log,
			Metrics: env.Metrics,
			Health:  env.Health,
			Page:    page,
		})
	}
}

// MeasureLag is a stage that reports how far some consumer groups are behind.
func MeasureLag(groups ...kafka.Group) stage.Func {
	return func(ctx context.Context, env stage.Env) error {
		lagMonitor := lag.Monitor{
			Groups:   groups,
			Indexing: env.Config.OpenSearch.URL != "",
			Log:      env.Log,
			Metrics:  env.Metrics,
			Health:   env.Health,
		}
		return lagMonitor.Run(ctx, env.Bus)
	}
}
