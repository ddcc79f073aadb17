// Package opensearch writes the jobs topic to OpenSearch, through the alias
// edh_jobs_<cluster>_<scheduler>. It only creates documents, so a repeat
// changes nothing and an indexed cost changes only through a replay.
//
// It also writes again what an index has lost (review.go), and reports what it cannot (check.go).
package opensearch

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Options are what the sink reads from, writes to and reports to.
type Options struct {
	Bus        *kafka.Bus
	OpenSearch config.OpenSearch
	Log        *slog.Logger
	Metrics    prometheus.Registerer
	Health     *health.Registry
	Checks     *selfcheck.Monitor
}

func connect(ctx context.Context, options Options, wait bool) (*opensearch.Client, error) {
	client, err := opensearch.Connect(ctx, options.OpenSearch, options.Log, options.Health, wait)
	if err == nil {
		client.FailOnBlockedIndex()
	}
	return client, err
}

// Run indexes the partitions of the jobs topic that its consumer group gives to this process, until ctx ends.
func Run(ctx context.Context, options Options) error {
	client, err := connect(ctx, options, true)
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
			checks:   options.Checks,
			stored:   stored,
			rejected: rejected,
		}
		return w.run(ctx)
	})
}

// Review gives a source's index what it lacks of the jobs topic, for a command that does not stay for Run's own review.
// It returns what is still wrong with the index, and fails if that cannot be written to.
func Review(ctx context.Context, options Options, source job.Source) ([]wire.Finding, error) {
	client, err := connect(ctx, options, false)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	partition := options.Bus.Partition(source.Cluster)
	_, end, err := options.Bus.Span(ctx, kafka.Jobs, partition)
	if err != nil {
		return nil, err
	}
	x := newIndices(client, options.Log)
	r := x.newReview(options.Bus, partition, end, func(other job.Source) bool { return other == source })
	defer r.close()
	for !r.isDone() {
		if err := r.step(ctx); err != nil {
			return nil, err
		}
	}
	t := x.of(source)
	if t.fault != nil {
		return nil, t.fault
	}
	err = x.checkOldest(ctx, t)
	return t.findings(), err
}
