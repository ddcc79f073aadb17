package opensearch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
)

type shards struct{ Failed int }

// Count is the number of searchable documents that match a query, or of all if it is nil.
func (c *Client) Count(ctx context.Context, index string, query Object) (int64, error) {
	if query == nil {
		query = Object{"match_all": Object{}}
	}
	var answer struct {
		Count  int64
		Shards shards `json:"_shards"`
	}
	err := c.Do(ctx, http.MethodPost, "/"+url.PathEscape(index)+"/_count", Object{"query": query}, &answer)
	if err == nil && answer.Shards.Failed > 0 {
		err = fmt.Errorf("a shard of %s did not answer, so its documents cannot be counted", index)
	}
	return answer.Count, err
}

// Spend sums the cost of an index's runs, and counts those that have none.
func (c *Client) Spend(ctx context.Context, index string) (usd float64, unpriced int64, err error) {
	var answer struct {
		Aggregations struct {
			USD      struct{ Value float64 }
			Unpriced struct {
				Count int64 `json:"doc_count"`
			}
		}
	}
	cost := Object{"field": "cost"}
	err = c.Do(ctx, http.MethodPost, "/"+url.PathEscape(index)+"/_search?size=0", Object{"aggs": Object{"usd": Object{"sum": cost}, "unpriced": Object{"missing": cost}}}, &answer)
	return answer.Aggregations.USD.Value, answer.Aggregations.Unpriced.Count, err
}

// Hit is a stored document.
type Hit struct {
	ID     string          `json:"_id"`
	Source json.RawMessage `json:"_source"`
}

// Scan hands all of an index's documents to visit, in batches. It fails rather than miss any.
func (c *Client) Scan(ctx context.Context, index string, visit func(hits []Hit) error) error {
	if err := c.Refresh(ctx, index); err != nil {
		return err
	}
	path, body := "/"+url.PathEscape(index)+"/_search?scroll=5m", Object{"size": 1000, "sort": "_doc", "track_total_hits": true}
	for seen := 0; ; {
		var page struct {
			ScrollID string `json:"_scroll_id"`
			Shards   shards `json:"_shards"`
			Hits     struct {
				Total struct{ Value int }
				Hits  []Hit
			}
		}
		if err := c.Do(ctx, http.MethodPost, path, body, &page); err != nil {
			return err
		}
		if seen += len(page.Hits.Hits); len(page.Hits.Hits) == 0 || page.Shards.Failed > 0 {
			_ = c.Do(ctx, http.MethodDelete, "/_search/scroll", Object{"scroll_id": page.ScrollID}, nil) // it expires anyway
			if seen != page.Hits.Total.Value || page.Shards.Failed > 0 {
				return fmt.Errorf("only %d of the %d documents of %s could be read; try again", seen, page.Hits.Total.Value, index)
			}
			return nil
		}
		if err := visit(page.Hits.Hits); err != nil {
			return err
		}
		path, body = "/_search/scroll", Object{"scroll": "5m", "scroll_id": page.ScrollID}
	}
}
