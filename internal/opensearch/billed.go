package opensearch

import (
	"context"
	"fmt"

	"github.com/qstream-hpc/qstream/internal/job/document"
)

// Billed is how an index has a run.
type Billed struct {
	IsPriced bool
	Revision int
}

// Billing describes those of some runs that an index has searchable documents for, by their ids.
func (c *Client) Billing(ctx context.Context, index string, ids []string) (map[string]Billed, error) {
	hits, err := c.lookUp(ctx, index, ids, []string{"cost", "qstream.revision"})
	if err != nil {
		return nil, err
	}
	runs := map[string]Billed{}
	for _, hit := range hits {
		fields, err := document.Decode(hit.Source)
		if err != nil {
			return nil, fmt.Errorf("the document of run %s: %w", hit.ID, err)
		}
		_, isPriced := fields.Number("cost")
		runs[hit.ID] = Billed{IsPriced: isPriced, Revision: fields.Revision()}
	}
	return runs, nil
}
