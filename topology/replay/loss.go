package replay

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/opensearch"
)

// checkNoLoss refuses an index that has fewer runs than the serving one, unless forgetting explains that.
func (r *replay) checkNoLoss(ctx context.Context, index string, before, after int64) error {
	if r.Force || after > 0 && after >= before {
		return nil
	}
	isExplained, err := r.hasOnlyForgotten(ctx, index)
	switch {
	case err != nil || isExplained:
		return err
	case after == 0:
		return fmt.Errorf("the raw topic has no runs of %s, so nothing was changed; "+
			"check --cluster, --scheduler and --topic-prefix", r.source)
	}
	return fmt.Errorf("the new index has %d runs and the old one %d, so the old one stays; "+
		"the raw topic may lack some logs, which qstream verify names. "+
		"Produce them and try again, or accept the loss with --force", after, before)
}

// hasOnlyForgotten reports whether files were forgotten since the serving index was filled, and the new one
// has lost none of the runs in which they have no say: those that ended before them, and came before them.
func (r *replay) hasOnlyForgotten(ctx context.Context, index string) (bool, error) {
	since, err := r.replayedTo(ctx, opensearch.Alias(r.source))
	forgotten := r.raw.Forgotten(r.source, since)
	if err != nil || len(forgotten) == 0 {
		return false, err
	}
	if r.catalog.Serving == "" {
		return true, nil
	}
	earliestZone := time.FixedZone("", 14*60*60)
	ended := int64(math.MaxInt64)
	for id := range forgotten {
		ended = min(ended, id.Began(earliestZone).Unix())
	}
	firstLine := slices.Min(slices.Collect(maps.Values(forgotten)))
	had, err := r.client.CountBefore(ctx, r.catalog.Serving, ended, r.bus.Stream, firstLine)
	if err != nil {
		return false, err
	}
	has, err := r.client.CountBefore(ctx, index, ended, r.bus.Stream, math.MaxInt64) // lines may have come again since
	return has >= had, err
}

// replayedTo is the offset up to which a replay has filled an index from this raw topic, or 0.
func (r *replay) replayedTo(ctx context.Context, index string) (int64, error) {
	standing, err := r.client.Standing(ctx, index)
	if standing.Replayed.Stream != r.bus.Stream {
		return 0, err
	}
	return standing.Replayed.Next, err
}

// markReplayed tells the sink how much of history the index stands for.
// A rollback only adds runs, so its index is still from before any amendment that it has not had.
func (r *replay) markReplayed(ctx context.Context, index string) error {
	next := r.raw.Next()
	if r.Rollback {
		since, err := r.replayedTo(ctx, index)
		if err != nil {
			return err
		}
		next = r.raw.FirstAmendment(r.source, since)
	}
	return r.client.MarkReplayed(ctx, index, opensearch.Replayed{Stream: r.bus.Stream, Next: next})
}
