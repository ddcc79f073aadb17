// Package processors turns the raw topic's lines into events, priced job
// documents and each user's usage. The logic is in internal/core, which does no
// I/O; this package feeds it from Kafka or from files.
package processors

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// Run processes this copy's share of the raw topic until ctx ends.
func Run(ctx context.Context, env stage.Env) error {
	builder, err := document.NewBuilder(env.Config)
	if err != nil {
		return err
	}
	go builder.Watch(ctx, env)
	metrics := newMetrics(env.Metrics)
	env.Health.Set("process", nil)
	return env.Bus.Share(ctx, kafka.Processors, kafka.Raw, func(ctx context.Context, claim *kafka.Claim) error {
		w := &worker{env: env, builder: builder, metrics: metrics, claim: claim}
		return w.run(ctx)
	})
}
