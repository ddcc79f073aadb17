// Package opensearch writes the jobs topic to OpenSearch, through the alias
// edh_jobs_<cluster>_<scheduler>. It only creates documents, so a repeat
// changes nothing and an indexed cost changes only through a replay.
package opensearch

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/stage"
)

// Run indexes this copy's share of the jobs topic until ctx ends.
func Run(ctx context.Context, env stage.Env) error {
	client, err := opensearch.Connect(ctx, env.Config.OpenSearch, env.Log, env.Health, true)
	if err != nil {
		return err
	}
	defer client.Close()
	documents := promauto.With(env.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "qstream_opensearch_documents_total", Help: "Job documents that OpenSearch has stored, or has rejected for good.",
	}, []string{"result"})
	stored, rejected := documents.WithLabelValues("stored"), documents.WithLabelValues("rejected")
	return env.Bus.Share(ctx, kafka.Indexers, kafka.Jobs, func(ctx context.Context, claim *kafka.Claim) error {
		w := &worker{env: env, index: client, claim: claim, targets: map[job.Source]*target{}, stored: stored, rejected: rejected}
		return w.run(ctx)
	})
}
