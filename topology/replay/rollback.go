package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func (r *replay) rollBack(ctx context.Context) error {
	previous := r.catalog.Previous
	if previous == "" {
		return fmt.Errorf("there is no previous index of %s to go back to; a rollback goes back once, "+
			"and is not undone by another. To price the runs again, run qstream replay", r.source)
	}
	// A rollback by the first release exchanged the two. Names are in the order of their making.
	if r.catalog.Serving != "" && previous > r.catalog.Serving && !r.Force {
		return fmt.Errorf("%s is newer than the serving index, so it was rolled back from; "+
			"to price the runs again, run qstream replay, or bring it back with --force", previous)
	}
	return r.fillAndSwap(ctx, previous, opensearch.PreviousAlias(r.source))
}

// missing leaves out of a rollback the runs that the previous index has under their other id.
func (f *filler) missing(ctx context.Context, documents []wire.Document) ([]wire.Document, error) {
	for i := range documents {
		documents[i].YieldsTo = cmp.Or(documents[i].YieldsTo, documents[i].Replaces)
	}
	return f.client.WithoutYielding(ctx, f.alias, documents)
}

// holdUnpriced returns the priced documents, and holds back those of the others that would change the index.
// A rollback keeps what is stored, so what a refused one had written would stay unpriced through the next.
func (f *filler) holdUnpriced(ctx context.Context, documents []wire.Document) (priced []wire.Document, err error) {
	stored, err := f.client.Billing(ctx, f.alias, unpricedIDs(documents))
	if err != nil {
		return nil, err
	}
	for _, run := range documents {
		if earlier, isHeld := f.held[run.RunID]; isHeld && earlier.Rank() >= run.Rank() {
			continue
		}
		delete(f.held, run.RunID)
		old, isStored := stored[run.RunID]
		switch {
		case !run.Unpriced:
			priced = append(priced, run)
		case !isStored || run.Revision > old.Revision:
			f.held[run.RunID] = run
		}
	}
	return priced, nil
}

// releaseHeld adds the unpriced runs, unless the settings have shown that they lack prices.
func (f *filler) releaseHeld(ctx context.Context) error {
	if len(f.held) == 0 {
		return nil
	}
	harm := fmt.Sprintf("the rollback would add %d later runs unpriced", len(f.held))
	if err := f.prices.refusal(harm); err != nil {
		return err
	}
	documents := slices.Collect(maps.Values(f.held))
	clear(f.held)
	return f.store(ctx, documents, opensearch.WriteOptions{Refresh: true})
}
