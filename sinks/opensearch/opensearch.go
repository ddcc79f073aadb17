// Package opensearch writes the jobs topic to OpenSearch, through the alias
// edh_jobs_<cluster>_<scheduler>. It only creates documents, so a repeat
// changes nothing and an indexed cost changes only through a replay.
package opensearch

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/index"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Run indexes this copy's share of the jobs topic until ctx ends.
func Run(ctx context.Context, env stage.Env) error {
	client, err := index.Connect(ctx, env, true)
	if err != nil {
		return err
	}
	defer client.Close()
	documents := promauto.With(env.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "qstream_opensearch_documents_total", Help: "Job documents that OpenSearch has stored, or has rejected for good.",
	}, []string{"result"})
	stored, rejected := documents.WithLabelValues("stored"), documents.WithLabelValues("rejected")
	return env.Bus.Share(ctx, bus.Indexers, bus.Jobs, func(ctx context.Context, claim *bus.Claim) error {
		w := &worker{env: env, index: client, claim: claim, targets: map[wire.Source]*target{}, stored: stored, rejected: rejected}
		return w.run(ctx)
	})
}
