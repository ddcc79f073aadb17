// Package replay rebuilds a source's index from the raw topic while the old one keeps answering.
// It reads Kafka in no consumer group, and never talks to PBS.
package replay

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/processors"
)

// Site is what a replay works on, and reports to.
type Site struct {
	Source     job.Source
	Bus        *kafka.Bus
	Processing processors.Settings
	OpenSearch config.OpenSearch
	Log        *slog.Logger
	Health     *health.Registry
	Stdout     io.Writer
}

// Options choose what Run does. With none it replays.
type Options struct {
	// DryRun only says what would change.
	DryRun bool
	// Breakdown, unless it is nil, takes the place of a dry run's list of runs.
	Breakdown Breakdown
	// Force swaps in an index that lacks runs or prices of the old one, and adopts one of any name.
	Force bool
	// Adopt first carries over the documents of EDH's index.
	Adopt bool
	// Rollback goes back to the previous index, and adds the later runs to it.
	Rollback bool
	// Prune only deletes the indices that are neither the serving nor the previous one.
	Prune bool
}

type replay struct {
	Options
	source job.Source
	bus    *kafka.Bus
	log    *slog.Logger
	stdout io.Writer

	client *opensearch.Client
	// raw makes job documents of the raw topic's lines.
	raw     *processors.History
	catalog opensearch.Catalog
	// adopted has the run_ids in EDH's indices, if they are being adopted. EDH may have indexed a run more than once.
	adopted map[string]bool
}

// Run does what the options say to the site's index.
func Run(ctx context.Context, site Site, options Options) error {
	// First, so that a broken price book is found before anything is changed.
	partition := site.Bus.Partition(site.Source.Cluster)
	wanted := func(source job.Source) bool { return source == site.Source }
	raw, err := processors.OpenHistory(site.Bus, site.Log, site.Processing, partition, wanted)
	if err != nil {
		return err
	}
	defer raw.Close()
	client, err := opensearch.Connect(ctx, site.OpenSearch, site.Log, site.Health, false)
	if err != nil {
		return err
	}
	defer client.Close()

	r := &replay{
		Options: options,
		source:  site.Source,
		bus:     site.Bus,
		log:     site.Log,
		stdout:  site.Stdout,
		client:  client,
		raw:     raw,
	}
	if options.DryRun {
		return r.run(ctx)
	}
	return newLease(client, opensearch.Alias(site.Source)).hold(ctx, r.run)
}

func (r *replay) run(ctx context.Context) error {
	catalog, err := r.client.Survey(ctx, r.source)
	if err != nil {
		return err
	}
	r.catalog = catalog
	if r.Prune {
		return r.prune(ctx)
	}
	if err := catalog.CheckForeign(r.source); err != nil && !r.Adopt {
		return err
	}
	switch {
	case r.Rollback:
		return r.rollBack(ctx)
	case len(catalog.Foreign) > 0:
		return r.adopt(ctx)
	case r.Adopt:
		r.say("No index of EDH's holds jobs of cluster %s, so there is nothing to adopt.", r.source.Cluster)
	}
	if r.DryRun {
		return r.compare(ctx)
	}
	return r.rebuild(ctx)
}

func (r *replay) say(format string, args ...any) { fmt.Fprintf(r.stdout, format+"\n", args...) }

func (r *replay) prune(ctx context.Context) error {
	needless := slices.Concat(r.catalog.Older, r.catalog.Unfinished)
	if len(needless) == 0 {
		r.say("Nothing to prune.")
	}
	for _, index := range needless {
		if r.DryRun {
			r.say("Would delete %s.", index)
			continue
		}
		if err := r.client.Delete(ctx, index); err != nil {
			return err
		}
		r.say("Deleted %s.", index)
	}
	return nil
}

// rebuild makes a new index that has at least as many runs as the serving one, and as were adopted.
func (r *replay) rebuild(ctx context.Context) error {
	for _, index := range r.catalog.Unfinished {
		if err := r.client.Delete(ctx, index); err != nil {
			return err
		}
	}
	index, err := r.client.CreateBuilding(ctx, r.source)
	if err != nil {
		return err
	}
	if err := r.fillAndSwap(ctx, index, opensearch.BuildingAlias(index)); err != nil {
		r.discard(ctx, index)
		return err
	}
	return nil
}

// discard deletes the index of a replay that failed, unless it failed after the swap and the index now serves.
// Its errors are dropped, because the next replay deletes what is left.
func (r *replay) discard(ctx context.Context, index string) {
	ctx, cancel := forTidying(ctx)
	defer cancel()
	unfinished, _ := r.client.ResolveAlias(ctx, opensearch.BuildingAlias(index))
	if unfinished == index {
		_ = r.client.Delete(ctx, index)
	}
}

// forTidying returns a context for work that the next replay would otherwise do.
// If ctx has ended, it lasts only a second, so that a stop is prompt even while OpenSearch is down.
func forTidying(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), time.Second)
}
