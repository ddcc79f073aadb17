// Package qalter keeps the priorities of a PBS server's waiting jobs in step
// with the queue topic. It writes only differences, the most urgent first, and
// only while the topic shows the present.
//
// Three goroutines share the work, so that nothing delays an alter:
//
//   - The follower (package queueview) keeps a copy of the queue.
//   - The election decides whether this copy writes. While it does, the observer asks PBS all that is not an alter.
//   - The loop (loop.go) decides when to write. Its sink takes each alter from the plan to the writer.
package qalter

import (
	"context"
	"io"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Options are what a sink is started with.
type Options struct {
	Source job.Source
	Policy policy.Settings
	// Roster returns the one in force.
	Roster func() *policy.Roster
	// Nodes say who owns which.
	Nodes nodeclass.Nodes
	Gate  config.Gate
	PBS   pbs.Options
	// Server is PBS_SERVER. Jobs of any other server are left alone.
	Server string

	// Bus, Health and Checks are for Run alone.
	Checks *selfcheck.Monitor
	Bus    *kafka.Bus
	Health *health.Registry
	Log    *slog.Logger
	// Stdout takes the commands of a dry run.
	Stdout  io.Writer
	Metrics prometheus.Registerer
}

// Run writes priorities until ctx ends. Of several copies for one source, one writes at a time.
func Run(ctx context.Context, options Options) error {
	group, ctx := errgroup.WithContext(ctx)
	s, err := newSink(ctx, options)
	if err != nil {
		return err
	}
	defer s.close()

	news := newSignal()
	l := &loop{
		sink:     s,
		observer: newObserver(options, s.writer.client, news),
		election: newElection(options.Bus, options.Source, s.writer.client, options.Log, news),
		health:   options.Health,
		failures: newFailures(options.Log),
	}
	l.announce = func(troubles []string) {
		check := wire.Check{Stage: wire.StageQalter, Troubles: troubles, IsDryRun: options.Policy.Priority.DryRun}
		options.Checks.Report(options.Source, check)
	}
	follower := &queueview.Follower{Only: &options.Source, Changed: func(_ *queueview.View, change policy.Change) {
		l.pending.Add(change)
		news.send()
	}}
	group.Go(func() error { return follower.Run(ctx, options.Bus) })
	group.Go(func() error { return l.election.run(ctx, l.observer.run) })
	group.Go(func() error { return l.run(ctx, follower, news) })
	return group.Wait()
}
