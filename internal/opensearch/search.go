package opensearch

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

const (
	pageDocuments = 1000
	// OpenSearch forgets a scroll that is not read for this long.
	scrollTimeout = 5 * time.Minute
)

// Count is the number of searchable documents that match a query, or of all if it is nil.
func (c *Client) Count(ctx context.Context, index string, query Object) (int64, error) {
	if query == nil {
		query = Object{"match_all": Object{}}
	}
	request := &opensearchapi.IndicesCountReq{Indices: []string{index}, Body: encode(Object{"query": query})}
	answer, err := c.api.Indices.Count(ctx, request)
	if err != nil {
		return 0, err
	}
	if answer.Shards.Failed > 0 {
		return 0, fmt.Errorf("a shard of %s did not answer, so its documents cannot be counted", index)
	}
	return int64(answer.Count), nil
}

// CountBefore is the number of searchable runs that ended before a time,
// without those that follow from the lines of a raw topic from an offset on.
func (c *Client) CountBefore(ctx context.Context, index string, ended int64, stream string, seq int64) (int64, error) {
	later := []Object{{"term": Object{"stream": stream}}, {"range": Object{"seq": Object{"gte": seq}}}}
	return c.Count(ctx, index, Object{"bool": Object{
		"filter":   Object{"range": Object{"end": Object{"lt": ended}}},
		"must_not": Object{"bool": Object{"filter": later}},
	}})
}

// Hit is a stored document, with its ID and its Source.
type Hit = opensearchapi.SearchHit

// Scan hands all of an index's documents to visit, a page at a time. It fails rather than miss any.
//
// A scroll moves on with each request, so when an answer is lost, the retry gets the page after it.
// Only the count at the end shows that.
func (c *Client) Scan(ctx context.Context, index string, visit func(hits []Hit) error) error {
	if err := c.Refresh(ctx, index); err != nil {
		return err
	}
	return c.scan(ctx, index, nil, visit)
}

// scan is Scan for what is searchable already. Narrowed is added to the search's body.
func (c *Client) scan(ctx context.Context, index string, narrowed Object, visit func(hits []Hit) error) error {
	body := Object{"size": pageDocuments, "sort": "_doc", "track_total_hits": true}
	maps.Copy(body, narrowed)
	first, err := c.api.Search(ctx, &opensearchapi.SearchReq{
		Indices: []string{index},
		Body:    encode(body),
		Params:  opensearchapi.SearchParams{Scroll: scrollTimeout},
	})
	if err != nil {
		return err
	}
	current := newPage(first.Hits.Hits, first.ScrollID, first.Shards)
	defer func() { c.endScroll(ctx, current) }()

	seen := len(current.hits)
	for len(current.hits) > 0 && current.failedShards == 0 {
		if err := visit(current.hits); err != nil {
			return err
		}
		next, err := c.pageAfter(ctx, current)
		if err != nil {
			return err
		}
		current = next
		seen += len(current.hits)
	}
	total := first.Hits.Total.Value
	if seen != total || current.failedShards > 0 {
		return fmt.Errorf("only %d of the %d documents of %s could be read; try again", seen, total, index)
	}
	return nil
}

// page is one answer of a scroll.
type page struct {
	hits         []Hit
	scrollID     string
	failedShards int
}

func newPage(hits []Hit, scrollID *string, shards opensearchapi.ResponseShards) page {
	p := page{hits: hits, failedShards: shards.Failed}
	if scrollID != nil {
		p.scrollID = *scrollID
	}
	return p
}

func (c *Client) pageAfter(ctx context.Context, last page) (page, error) {
	answer, err := c.api.Scroll.Get(ctx, opensearchapi.ScrollGetReq{
		ScrollID: last.scrollID,
		Params:   opensearchapi.ScrollGetParams{Scroll: scrollTimeout},
	})
	if err != nil {
		return page{}, err
	}
	return newPage(answer.Hits.Hits, answer.ScrollID, answer.Shards), nil
}

// endScroll sends the id in the body, since that of an index with many shards is too long for a URL.
func (c *Client) endScroll(ctx context.Context, last page) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // an outage must not hold up the scan's own result
	defer cancel()
	request := opensearchapi.ScrollDeleteReq{Body: encode(Object{"scroll_id": last.scrollID})}
	_, _ = c.api.Scroll.Delete(ctx, request) // it expires anyway
}
