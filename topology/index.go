package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/sinks/opensearch"
	"github.com/qstream-hpc/qstream/topology/replay"
)

// Index writes job documents to OpenSearch.
func Index(ctx context.Context, env stage.Env) error { return opensearch.Run(ctx, env) }

// Replay rebuilds the configured cluster's index.
func Replay(ctx context.Context, env stage.Env, options replay.Options) error {
	return replay.Run(ctx, env, options)
}
