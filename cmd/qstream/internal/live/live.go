// Package live follows the present of all clusters, for the page and the API: their queues, what their
// schedulers say of waiting jobs, the balances of budgets, and how each stage fares.
package live

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/lag"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
)

// Options are what the settings and the process give.
type Options struct {
	Policy policy.Settings
	// Roster returns the one in force.
	Roster func() *policy.Roster
	// Resources are those of usage.resources. Any that is not hardware is shown as a licence.
	Resources []string
	// Indexing says that OpenSearch is configured.
	Indexing bool
	// Simulated says that the cluster is made up, and obeys a dry run.
	Simulated bool

	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Health has the reports of the stages in this process, and Checks those of all.
	Health *health.Registry
	Checks *selfcheck.Monitor
}

// Clusters is safe for concurrent use.
type Clusters struct {
	Options
	queues   queueview.Follower
	lag      lag.Monitor
	notes    notes
	balances balances
}

// New returns clusters of which nothing is known until Run is called.
func New(options Options) *Clusters {
	return &Clusters{Options: options, lag: lag.Monitor{
		Groups:   []kafka.Group{kafka.Processors, kafka.Indexers},
		Indexing: options.Indexing,
		Log:      options.Log,
		Metrics:  options.Metrics,
		Health:   options.Health,
	}}
}

// Run follows the topics until ctx ends.
func (c *Clusters) Run(ctx context.Context, bus *kafka.Bus) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.queues.Run(ctx, bus) })
	group.Go(func() error { return c.lag.Run(ctx, bus) })
	group.Go(func() error { return c.followLatest(ctx, bus, kafka.Snapshots, c.notes.add) })
	if bus.HasBudgets {
		group.Go(func() error { return c.followLatest(ctx, bus, kafka.Budgets, c.balances.add) })
	}
	return group.Wait()
}

// followLatest is for a topic in which all is said again each minute or so. It outlasts a refusal,
// since the page is of use without it, and must not stop the stages that run beside it.
func (c *Clusters) followLatest(ctx context.Context, bus *kafka.Bus, topic kafka.Topic, add func(*kgo.Record)) error {
	for {
		err := bus.Tail(ctx, topic, recent, func(records []*kgo.Record) error {
			for _, record := range records {
				add(record)
			}
			return nil
		})
		if ctx.Err() == nil {
			c.Log.Warn("the page cannot read "+bus.Name(topic)+"; trying again in five minutes", "error", err)
		}
		if err := retry.Sleep(ctx, 5*time.Minute); err != nil {
			return err
		}
	}
}

// recent is how far back such a topic is read.
const recent = 3 * time.Minute

// Read shows each source's queue to visit. The view must not be kept, but its jobs may.
func (c *Clusters) Read(visit func(*queueview.View)) { c.queues.Read(visit) }

// Sharing is the policy, as it stands for a queue.
func (c *Clusters) Sharing(view *queueview.View) *policy.Sharing {
	return policy.NewSharing(c.Policy.Priority, c.Roster(), view.Overspent)
}

// Sources are those of which some stage has lately spoken, and any others, in the order of their names.
func (c *Clusters) Sources(others []job.Source) []job.Source {
	sources := slices.Clone(others)
	c.Read(func(view *queueview.View) { sources = append(sources, view.Source) })
	for _, result := range c.Checks.Results() {
		sources = append(sources, result.Source)
	}
	slices.SortFunc(sources, func(a, b job.Source) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Scheduler, b.Scheduler))
	})
	return slices.Compact(sources)
}
