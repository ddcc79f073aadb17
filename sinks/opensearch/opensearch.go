// Package opensearch writes the jobs topic to OpenSearch, through the alias
// edh_jobs_<cluster>_<scheduler>. It only creates documents, so a repeat
// changes nothing and an indexed cost changes only through a replay.
package opensearch

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
)

// Options are what the sink reads from, writes to and reports to.
type Options struct {
	Bus        *kafka.Bus
	OpenSearch config.OpenSearch
	Log        *slog.Logger
	Metrics    prometheus.Registerer
	Health     *health.Registry
}

// Run indexes the partitions of the jobs topic that its consumer group gives to this process, until ctx ends.
func Run(ctx context.Context, options Options) error {
	client, err := opensearch.Connect(ctx, options.OpenSearch, options.Log, options.Health, true)
	if err != nil {
		return err
	}
	defer client.Close()
	documents := promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "qstream_opensearch_documents_total",
		Help: "Job documents that OpenSearch has stored, or has rejected for good.",
	}, []string{"result"})
	stored := documents.WithLabelValues("stored")
	rejected := documents.WithLabelValues("rejected")
	return options.Bus.JoinGroup(ctx, kafka.Indexers, kafka.Jobs, func(ctx context.Context, claim *kafka.Claim) error {
		if err := options.Bus.AwaitUse(ctx, claim); err != nil {
			return err
		}
		w := &worker{
			bus:      options.Bus,
			log:      options.Log,
			claim:    claim,
			indices:  newIndices(client, options.Log),
			stored:   stored,
			rejected: rejected,
		}
		return w.run(ctx)
	})
}
