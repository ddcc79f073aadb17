package topology

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/sinks/opensearch"
	"github.com/qstream-hpc/qstream/topology/replay"
)

// Index writes job documents to OpenSearch.
func Index(ctx context.Context, env stage.Env) error {
	return opensearch.Run(ctx, opensearch.Options{
		Bus:        env.Bus,
		OpenSearch: env.Config.OpenSearch,
		Log:        env.Log,
		Metrics:    env.Metrics,
		Health:     env.Health,
	})
}

// Replay rebuilds the configured cluster's index.
func Replay(ctx context.Context, env stage.Env, options replay.Options) error {
	site := replay.Site{
		Source:     env.Source(),
		Bus:        env.Bus,
		Processing: processors.SettingsOf(env.Config),
		OpenSearch: env.Config.OpenSearch,
		Log:        env.Log,
		Health:     env.Health,
		Stdout:     env.Stdout,
	}
	return replay.Run(ctx, site, options)
}
