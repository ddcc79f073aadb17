// Package replay rebuilds a source's index from the raw topic while the old one keeps answering.
// It reads Kafka in no group, and never talks to PBS.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors"
)

const (
	// The new index is swapped in when it is no further behind than this, or after mostRounds of trying to be.
	closeEnough = 500 * time.Millisecond
	mostRounds  = 20
	followFor   = time.Second
)

// Options choose what Run does. With none it replays.
type Options struct {
	// DryRun only says what would change.
	DryRun bool
	// Force swaps in an index with fewer runs than the old one, and adopts one of any name.
	Force bool
	// Adopt first carries over the documents of EDH's index.
	Adopt bool
	// Rollback goes back to the previous index, and adds the later runs to it.
	Rollback bool
	// Prune only deletes the indices that are older than the previous one.
	Prune bool
}

type replay struct {
	Options
	env     stage.Env
	source  job.Source
	index   *opensearch.Client
	catalog opensearch.Catalog
	history *processors.History
}

// Run works on the configured cluster, and reports to env.Stdout.
func Run(ctx context.Context, env stage.Env, options Options) (err error) {
	r := &replay{Options: options, env: env, source: env.Source()}
	// First, so that a broken price book is found before anything is changed.
	if r.history, err = processors.OpenHistory(env.Bus, env.Log, processors.SettingsOf(env.Config), env.Bus.Partition(r.source.Cluster), func(s job.Source) bool { return s == r.source }); err != nil {
		return err
	}
	defer r.history.Close()
	if r.index, err = opensearch.Connect(ctx, env.Config.OpenSearch, env.Log, env.Health, false); err != nil {
		return err
	}
	defer r.index.Close()
	if options.DryRun {
		return r.run(ctx)
	}
	return withLease(ctx, r.index, opensearch.Alias(r.source), r.run)
}

func (r *replay) run(ctx context.Context) (err error) {
	if r.catalog, err = r.index.Survey(ctx, r.source); err != nil {
		return err
	}
	if r.Prune {
		return r.prune(ctx)
	}
	if err := r.catalog.CheckForeign(r.source); err != nil && !r.Adopt {
		return err
	}
	switch {
	case r.Rollback && r.catalog.Previous == "":
		return fmt.Errorf("there is no previous index of %s to go back to", r.source)
	case r.Rollback:
		return r.swapIn(ctx, r.catalog.Previous, opensearch.PreviousAlias(r.source), 0)
	case len(r.catalog.Foreign) > 0:
		return r.adopt(ctx)
	case r.Adopt:
		r.say("No index of EDH's holds jobs of cluster %s, so there is nothing to adopt.", r.source.Cluster)
	}
	if r.DryRun {
		return r.compare(ctx)
	}
	return r.rebuild(ctx, 0)
}

func (r *replay) say(format string, args ...any) { fmt.Fprintf(r.env.Stdout, format+"\n", args...) }

func (r *replay) prune(ctx context.Context) error {
	if len(r.catalog.Older)+len(r.catalog.Unfinished) == 0 {
		r.say("Nothing to prune.")
	}
	for _, name := range append(r.catalog.Older, r.catalog.Unfinished...) {
		if r.DryRun {
			r.say("Would delete %s.", name)
			continue
		}
		if err := r.index.Delete(ctx, name); err != nil {
			return err
		}
		r.say("Deleted %s.", name)
	}
	return nil
}

// rebuild makes a new index that has at least as many runs as the serving one, and as adopted.
func (r *replay) rebuild(ctx context.Context, adopted int64) error {
	for _, name := range r.catalog.Unfinished {
		if err := r.index.Delete(ctx, name); err != nil {
			return err
		}
	}
	name, err := r.index.Create(ctx, r.source, false)
	if err != nil {
		return err
	}
	if err = r.swapIn(ctx, name, opensearch.BuildingAlias(name), adopted); err != nil {
		ctx, cancel := kafka.WithGrace(ctx)
		defer cancel()
		// The next replay does this if we cannot.
		if unfinished, _ := r.index.Behind(ctx, opensearch.BuildingAlias(name)); unfinished == name {
			_ = r.index.Delete(ctx, name)
		}
	}
	return err
}

// swapIn fills an index through the alias that it has, and then gives it the source's.
func (r *replay) swapIn(ctx context.Context, name, alias string, adopted int64) error {
	f := &filler{replay: r, alias: alias}
	if err := f.catchUp(ctx, "replaying"); err != nil {
		return err
	}
	if err := r.index.StartRefreshing(ctx, name); err != nil {
		return err
	}
	// The sink may have created the first index meanwhile.
	catalog, err := r.index.Survey(ctx, r.source)
	if err != nil {
		return err
	}
	r.catalog.Serving = catalog.Serving
	// Counted before catching up once more, so that all of these runs are in what we have read.
	before, err := r.count(ctx, r.catalog.Serving)
	if err != nil {
		return err
	}
	var after int64
	for round, behind := 0, time.Hour; behind > closeEnough && round < mostRounds; round++ {
		began := time.Now()
		if err := f.catchUp(ctx, "catching up"); err != nil {
			return err
		}
		if after, err = r.count(ctx, name); err != nil {
			return err
		}
		behind = time.Since(began)
	}
	switch before = max(before, adopted); {
	case r.Force:
	case after == 0:
		return fmt.Errorf("the raw topic has no runs of %s, so nothing was changed; check --cluster, --scheduler and --topic-prefix", r.source)
	case after < before:
		return fmt.Errorf("the new index has %d runs and the old one %d, so the old one stays; the raw topic may lack some logs. Produce them and try again, or accept the loss with --force", after, before)
	}
	if err := r.swap(ctx, name, alias); err != nil {
		return err
	}
	r.say("%s now serves %d runs from %s; before, it had %d.", opensearch.Alias(r.source), after, name, before)
	if r.catalog.Serving != "" {
		r.say("%s is kept for qstream replay --rollback.", r.catalog.Serving)
	}

	// The sink wrote to the old index until the swap.
	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	f.alias = opensearch.Alias(r.source)
	for _, pause := range []time.Duration{0, followFor} {
		time.Sleep(pause)
		if err := cmp.Or(f.catchUp(ctx, "following"), r.index.Refresh(ctx, name)); err != nil {
			return fmt.Errorf("the new index serves, but may lack the last moments' runs; run the replay again: %w", err)
		}
	}
	r.saySpend(ctx, name, r.catalog.Serving)
	return nil
}

// saySpend shows at once if a price book was forgotten, or lacks some types. The swap is done, so nothing here may fail it.
func (r *replay) saySpend(ctx context.Context, name, old string) {
	usd, unpriced, err := r.index.Spend(ctx, name)
	if err != nil {
		return
	}
	r.say("Its runs cost $%.2f, and %d are unpriced.", usd, unpriced)
	var oldUnpriced int64
	if old != "" {
		if usd, oldUnpriced, err = r.index.Spend(ctx, old); err != nil {
			return
		}
		r.say("Before, they cost $%.2f, and %d were unpriced.", usd, oldUnpriced)
	}
	if unpriced > oldUnpriced {
		r.env.Log.Warn("more runs are unpriced than before; qstream report --by unpriced_reason says why. Check --prices and the rates, and replay again", "runs", unpriced-oldUnpriced)
	}
}

func (r *replay) count(ctx context.Context, name string) (int64, error) {
	if name == "" {
		return 0, nil
	}
	if err := r.index.Refresh(ctx, name); err != nil {
		return 0, err
	}
	return r.index.Count(ctx, name, nil)
}

// swap is one atomic request, so a query sees the old index or the new, never both or neither.
func (r *replay) swap(ctx context.Context, name, alias string) error {
	serving, previous := opensearch.Alias(r.source), opensearch.PreviousAlias(r.source)
	remove := func(name, alias string) opensearch.Object {
		return opensearch.Object{"remove": opensearch.Object{"index": name, "alias": alias, "must_exist": true}}
	}
	actions := []opensearch.Object{remove(name, alias)}
	if old := r.catalog.Serving; old != "" {
		if r.catalog.Previous != "" && r.catalog.Previous != name {
			actions = append(actions, remove(r.catalog.Previous, previous))
		}
		actions = append(actions, remove(old, serving), opensearch.Object{"add": opensearch.Object{"index": old, "alias": previous}})
	}
	for _, foreign := range r.catalog.Foreign { // adopt has copied them
		actions = append(actions, opensearch.Object{"remove_index": opensearch.Object{"index": foreign}})
	}
	actions = append(actions, opensearch.Object{"add": opensearch.Object{"index": name, "alias": serving, "is_write_index": true}})
	err := r.index.Do(ctx, http.MethodPost, "/_aliases", opensearch.Object{"actions": actions}, nil)
	if err == nil {
		return nil
	}
	// An attempt whose answer was lost makes the next one fail.
	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	now, unknown := r.index.Behind(ctx, serving)
	if now == name {
		return nil
	}
	return fmt.Errorf("swapping the new index in: %w", errors.Join(err, unknown))
}
