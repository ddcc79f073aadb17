package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/sinks/qalter"
)

// Prioritise writes rungs to this controller's waiting jobs.
func Prioritise(ctx context.Context, env stage.Env) error { return qalter.Run(ctx, env) }

func prioritiseOnce(ctx context.Context, env stage.Env, view *queueview.View) error {
	return qalter.Once(ctx, env, view)
}
