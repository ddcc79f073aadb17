package opensearch

import (
	"context"
	"slices"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// This file keeps an index from holding one run under two ids.

// Stored returns those of some ids that an index has searchable documents for.
func (c *Client) Stored(ctx context.Context, index string, ids []string) (map[string]bool, error) {
	hits, err := c.lookUp(ctx, index, ids, false)
	stored := map[string]bool{}
	for _, hit := range hits {
		stored[hit.ID] = true
	}
	return stored, err
}

// lookUp finds searchable documents by their ids. Source is the fields that are wanted of them, or false.
func (c *Client) lookUp(ctx context.Context, index string, ids []string, source any) (hits []Hit, err error) {
	for chunk := range slices.Chunk(ids, pageDocuments) {
		body := Object{"size": len(chunk), "_source": source, "query": Object{"ids": Object{"values": chunk}}}
		answer, err := c.api.Search(ctx, &opensearchapi.SearchReq{
			Indices: []string{index},
			Body:    encode(body),
			Params:  opensearchapi.SearchParams{AllowPartialSearchResults: new(false)},
		})
		if err != nil {
			return nil, err
		}
		hits = append(hits, answer.Hits.Hits...)
	}
	return hits, nil
}

// WithoutYielding leaves out the documents that yield to one that the index has.
func (c *Client) WithoutYielding(
	ctx context.Context, index string, documents []wire.Document,
) ([]wire.Document, error) {
	var ids []string
	for _, document := range documents {
		if document.YieldsTo != "" {
			ids = append(ids, document.YieldsTo)
		}
	}
	stored, err := c.Stored(ctx, index, ids)
	if len(stored) == 0 {
		return documents, err
	}
	return slices.DeleteFunc(slices.Clone(documents), func(d wire.Document) bool { return stored[d.YieldsTo] }), nil
}

// WriteOnce is Write for an index that may hold some of the runs under other ids. Two writers
// could delete each other's documents, so only the sink calls it.
func (c *Client) WriteOnce(ctx context.Context, alias string, documents []wire.Document) ([]Refusal, error) {
	documents, err := c.WithoutYielding(ctx, alias, documents)
	if err != nil {
		return nil, err
	}
	refusals, err := c.Write(ctx, alias, documents, WriteOptions{})
	if err != nil {
		return refusals, err
	}
	// A deletion is refused only for an id that no document can have.
	_, err = c.Write(ctx, alias, deletionsAfter(documents, refusals), WriteOptions{})
	return refusals, err
}

// deletionsAfter names what the stored documents replace. Of two that replace each other, the later stands.
func deletionsAfter(documents []wire.Document, refusals []Refusal) (deletions []wire.Document) {
	isRefused := map[string]bool{}
	for _, refusal := range refusals {
		isRefused[refusal.Document.RunID] = true
	}
	stands := map[string]bool{}
	for _, document := range slices.Backward(documents) {
		if document.Replaces != "" && !isRefused[document.RunID] && !stands[document.Replaces] {
			stands[document.RunID] = true
			deletions = append(deletions, wire.Document{RunID: document.Replaces})
		}
	}
	return deletions
}
