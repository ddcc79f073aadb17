package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/producers"
)

// Produce follows this controller's logs, and sends their lines to Kafka.
func Produce(ctx context.Context, env stage.Env) error { return producers.Run(ctx, env) }

func produceOnce(ctx context.Context, env stage.Env) error { return producers.Once(ctx, env) }
