package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// priceCheck finds the runs that have a price, and would have none under the present settings.
// It goes run by run: in a count of the unpriced, runs that gain a price would hide those that lose theirs.
type priceCheck struct {
	client *opensearch.Client
	// indices have the runs as they are now, and adopted has the ids of those that EDH has priced.
	indices []string
	adopted map[string]bool
	// lost has the reason why each such run would be unpriced.
	lost map[string]string
}

// newPriceCheck passes over an index that is "".
func newPriceCheck(
	ctx context.Context, client *opensearch.Client, adopted map[string]bool, indices ...string,
) (*priceCheck, error) {
	c := &priceCheck{client: client, adopted: adopted, lost: map[string]string{}}
	for _, index := range indices {
		if index == "" {
			continue
		}
		if err := client.Refresh(ctx, index); err != nil {
			return nil, err
		}
		c.indices = append(c.indices, index)
	}
	return c, nil
}

// note takes the raw topic's documents in their order, in which a correction follows its guess.
func (c *priceCheck) note(ctx context.Context, documents []wire.Document) error {
	priced, err := c.pricedAmong(ctx, unpricedIDs(documents))
	if err != nil {
		return err
	}
	for _, run := range documents {
		hasPrice := priced[run.RunID] || priced[otherID(run)] || c.adopted[run.RunID]
		switch {
		case run.Adopted: // no setting has a say in its price
		case !run.Unpriced:
			delete(c.lost, run.RunID)
		case hasPrice:
			fields, err := document.Decode(run.JSON)
			if err != nil {
				return fmt.Errorf("the document of run %s: %w", run.RunID, err)
			}
			c.lost[run.RunID] = fields.Text("unpriced_reason")
		}
	}
	return nil
}

func (c *priceCheck) pricedAmong(ctx context.Context, ids []string) (map[string]bool, error) {
	priced := map[string]bool{}
	for _, index := range c.indices {
		runs, err := c.client.Billing(ctx, index, ids)
		if err != nil {
			return nil, err
		}
		for id, run := range runs {
			priced[id] = priced[id] || run.IsPriced
		}
	}
	return priced, nil
}

// unpricedIDs are all the ids under which an index may have the runs that are unpriced.
func unpricedIDs(documents []wire.Document) (ids []string) {
	for _, run := range documents {
		if !run.Unpriced {
			continue
		}
		ids = append(ids, run.RunID)
		if other := otherID(run); other != "" {
			ids = append(ids, other)
		}
	}
	return ids
}

// otherID is one under which an index may have the run, or "".
func otherID(run wire.Document) string { return cmp.Or(run.Replaces, run.YieldsTo) }

// refusal is nil unless a price would be lost. Harm says what the command would have done.
func (c *priceCheck) refusal(harm string) error {
	if len(c.lost) == 0 {
		return nil
	}
	runs := map[string]int{}
	for _, reason := range c.lost {
		runs[reason]++
	}
	commonest := slices.MinFunc(slices.Collect(maps.Keys(runs)), func(a, b string) int {
		return cmp.Or(cmp.Compare(runs[b], runs[a]), cmp.Compare(a, b))
	})
	return fmt.Errorf("%s, so the serving index stays: the present settings give no price to %d runs that have one, "+
		"to %d of them because %q. Give the --config and --prices that the service runs with, "+
		"or accept unpriced runs with --force", harm, len(c.lost), runs[commonest], commonest)
}
