package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/opensearch"
)

// The new index is swapped in when it lags by no more than maxLag, or after maxRounds of trying to.
const (
	maxLag    = 500 * time.Millisecond
	maxRounds = 20
)

// followFor is how long after the swap the replay still adds runs. Tests shorten it.
var followFor = time.Second

// fillAndSwap fills an index through the alias that it has, and then gives it the source's.
func (r *replay) fillAndSwap(ctx context.Context, index, alias string) error {
	f, err := r.newFiller(ctx, alias)
	if err != nil {
		return err
	}
	if err := f.catchUp(ctx, "replaying"); err != nil {
		return err
	}
	if err := r.client.StartRefreshing(ctx, index); err != nil {
		return err
	}
	// The sink may have created the first index meanwhile.
	catalog, err := r.client.Survey(ctx, r.source)
	if err != nil {
		return err
	}
	r.catalog.Serving = catalog.Serving
	r.catalog.EDHNamed = catalog.EDHNamed
	r.catalog.Adopted = f.sawAdopted

	// The old index is counted before the last lines are read, so that each of its runs is in what we have read.
	// Counted after them, it would seem to have more whenever a job ended in between.
	servingRuns, err := r.count(ctx, catalog.Serving)
	if err != nil {
		return err
	}
	before := max(servingRuns, int64(len(r.adopted)))
	after, err := r.closeGap(ctx, f, index)
	if err != nil {
		return err
	}
	doubled, err := r.countDoubled(ctx, catalog.Serving, f.replaces)
	if err != nil {
		return err
	}
	if err := r.checkNoLoss(ctx, index, before-doubled, after); err != nil {
		return err
	}

	if err := r.markReplayed(ctx, index); err != nil {
		return err
	}
	if err := r.swap(ctx, index); err != nil {
		return err
	}
	r.say("%s now serves %d runs from %s; before, it had %d.", opensearch.Alias(r.source), after, index, before)
	switch {
	case catalog.Serving == "":
	case r.Rollback:
		r.say("%s serves no more; qstream replay --prune deletes it.", catalog.Serving)
	default:
		r.say("%s is kept for qstream replay --rollback.", catalog.Serving)
	}
	return r.finish(ctx, f, index)
}

// closeGap adds the runs that end while it works, and returns how many the index then has.
// The time that a round took is how far the index lags at its end.
func (r *replay) closeGap(ctx context.Context, f *filler, index string) (runs int64, err error) {
	for range maxRounds {
		began := time.Now()
		if err := f.catchUp(ctx, "catching up"); err != nil {
			return 0, err
		}
		runs, err = r.count(ctx, index)
		if err != nil {
			return 0, err
		}
		if time.Since(began) <= maxLag {
			break
		}
	}
	return runs, nil
}

// count is the number of documents that were written to an index, or 0 if there is no index.
func (r *replay) count(ctx context.Context, index string) (int64, error) {
	if index == "" {
		return 0, nil
	}
	if err := r.client.Refresh(ctx, index); err != nil {
		return 0, err
	}
	return r.client.Count(ctx, index, nil)
}

// countDoubled is the number of runs that an index has under both their ids. Version 1 stored a run twice if its end
// came long after it had been closed, and to store it once is no loss.
func (r *replay) countDoubled(ctx context.Context, index string, otherIDs map[string]string) (int64, error) {
	if index == "" {
		return 0, nil
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(otherIDs)), maps.Values(otherIDs))
	stored, err := r.client.Stored(ctx, index, ids)
	var doubled int64
	for id, other := range otherIDs {
		if stored[id] && stored[other] {
			doubled++
		}
	}
	return doubled, err
}

// swap asks what became of a swap that failed: an attempt whose answer was lost makes the next one fail.
func (r *replay) swap(ctx context.Context, index string) error {
	swapErr := r.client.Swap(ctx, r.source, r.catalog, index)
	if swapErr == nil {
		return nil
	}
	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	serving, lookupErr := r.client.ResolveAlias(ctx, opensearch.Alias(r.source))
	if serving == index {
		return nil
	}
	return fmt.Errorf("swapping the new index in: %w", errors.Join(swapErr, lookupErr))
}

// finish adds the runs that the sink wrote to the old index until the swap.
// A stop cuts the wait short but not the writes, since dashboards now show this index.
func (r *replay) finish(ctx context.Context, f *filler, index string) error {
	graceful, cancel := kafka.WithGrace(ctx)
	defer cancel()
	f.alias = opensearch.Alias(r.source)
	f.prices = nil
	if err := r.follow(graceful, f, index); err != nil {
		return err
	}
	_ = retry.Sleep(ctx, followFor)
	if err := r.follow(graceful, f, index); err != nil {
		return err
	}
	if err := r.saySpend(graceful, index); err != nil {
		r.log.Warn("the new index serves, but its cost could not be summed", "error", err)
	}
	return nil
}

func (r *replay) follow(ctx context.Context, f *filler, index string) error {
	err := f.catchUp(ctx, "following")
	if err == nil {
		err = r.client.Refresh(ctx, index)
	}
	if err != nil {
		return fmt.Errorf("the new index serves, but may lack the last moments' runs; run the replay again: %w", err)
	}
	return nil
}

// saySpend shows at once if a price book was forgotten, or lacks some types.
func (r *replay) saySpend(ctx context.Context, index string) error {
	spend, err := r.client.Spend(ctx, index)
	if err != nil {
		return err
	}
	r.say("Its runs cost %s, and %d are unpriced.", spend, spend.Unpriced)
	newlyUnpriced := spend.Unpriced
	if old := r.catalog.Serving; old != "" {
		before, err := r.client.Spend(ctx, old)
		if err != nil {
			return err
		}
		r.say("Before, they cost %s, and %d were unpriced.", before, before.Unpriced)
		newlyUnpriced -= before.Unpriced
	}
	if newlyUnpriced > 0 {
		r.log.Warn("more runs are unpriced than before; qstream report --by unpriced_reason says why. "+
			"Check --prices and the rates, and replay again", "runs", newlyUnpriced)
	}
	return nil
}
