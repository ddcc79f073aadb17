package opensearch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Spend is what an index's runs cost.
type Spend struct {
	// Costs are by currency. There are several if the site has changed its own, and has not replayed since.
	Costs    job.Amounts
	Unpriced int64
}

// Spend sums the cost of an index's runs, and counts those that have none.
func (c *Client) Spend(ctx context.Context, index string) (Spend, error) {
	cost := Object{"field": "cost"}
	body := Object{"size": 0, "aggs": Object{
		"unpriced": Object{"missing": cost},
		"currencies": Object{
			"terms": Object{"field": "qstream.currency", "missing": job.USD},
			"aggs":  Object{"cost": Object{"sum": cost}},
		},
	}}
	answer, err := c.api.Search(ctx, &opensearchapi.SearchReq{Indices: []string{index}, Body: encode(body)})
	if err != nil {
		return Spend{}, err
	}
	var totals struct {
		Unpriced struct {
			Count int64 `json:"doc_count"`
		}
		Currencies struct {
			Buckets []struct {
				Key  string
				Cost struct{ Value float64 }
			}
		}
	}
	err = json.Unmarshal(answer.Aggregations, &totals)
	spend := Spend{Unpriced: totals.Unpriced.Count}
	for _, currency := range totals.Currencies.Buckets {
		if currency.Cost.Value != 0 { // unpriced runs name no currency either
			spend.Costs.Add(currency.Key, currency.Cost.Value)
		}
	}
	slices.SortFunc(spend.Costs, job.Amount.Compare)
	return spend, err
}

// String gives "$12.50", or "11.00 EUR and $0.50".
func (s Spend) String() string {
	if len(s.Costs) == 0 {
		return "$0.00" // which is the same in any currency
	}
	var parts []string
	for _, cost := range s.Costs {
		if cost.Name == job.USD {
			parts = append(parts, fmt.Sprintf("$%.2f", cost.Value))
		} else {
			parts = append(parts, fmt.Sprintf("%.2f %s", cost.Value, cost.Name))
		}
	}
	return strings.Join(parts, " and ")
}
