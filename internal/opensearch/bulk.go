package opensearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	requestDocuments = 1000
	requestBytes     = 4 << 20
	// A shard works on one request with one thread.
	requestsAtOnce = 2
	// BatchDocuments is a number for Write that keeps OpenSearch busy.
	BatchDocuments = 2 * requestsAtOnce * requestDocuments
)

// Refusal is a document that OpenSearch will never take.
type Refusal struct {
	Document wire.Document
	Reason   error
}

// WriteOptions are what a replay needs of Write.
type WriteOptions struct {
	// LogWins lets a document from the log replace a run that is there already.
	LogWins bool
	// Refresh has the first request empty the index's buffer, on its own thread. Left to OpenSearch, that
	// takes the refresh thread, of which a small node has one, and the serving index goes stale meanwhile.
	Refresh bool
}

// Write stores documents through an alias, and outlasts any outage. A run that is there already stays
// as it is. If the alias is gone, the error has status 404.
func (c *Client) Write(ctx context.Context, alias string, documents []wire.Document, options WriteOptions) ([]Refusal, error) {
	b := &bulk{Client: c, alias: alias, logWins: options.LogWins}
	b.refresh.Store(options.Refresh)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for len(documents) > 0 {
		n, size := 0, 0
		for ; n < min(len(documents), requestDocuments) && size < requestBytes; n++ {
			size += len(documents[n].JSON)
		}
		chunk := documents[:n]
		group.Go(func() error { return b.write(ctx, chunk) })
		documents = documents[n:]
	}
	err := group.Wait()
	return b.refusals, err
}

// bulk is one call of Write.
type bulk struct {
	*Client
	alias   string
	logWins bool
	refresh atomic.Bool

	mu       sync.Mutex
	refusals []Refusal
	// unmapping is held while the mapping takes no new fields.
	unmapping sync.Mutex
}

func (b *bulk) refuse(document wire.Document, reason error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = append(b.refusals, Refusal{document, reason})
}

func (b *bulk) write(ctx context.Context, documents []wire.Document) error {
	crowded, err := b.persist(ctx, documents)
	if err != nil || len(crowded) == 0 {
		return err
	}
	// These would take the index past its limit of fields. They are stored whole, with their new names not searchable.
	b.unmapping.Lock()
	defer b.unmapping.Unlock()
	for len(crowded) > 0 && err == nil {
		if err = b.MapNewFields(ctx, b.alias, false); err == nil {
			crowded, err = b.persist(ctx, crowded)
		}
	}
	return errors.Join(err, b.MapNewFields(ctx, b.alias, true))
}

// MapNewFields says whether an index makes new names searchable.
func (c *Client) MapNewFields(ctx context.Context, index string, on bool) error {
	return c.Do(ctx, http.MethodPut, "/"+index+"/_mapping", Object{"dynamic": on}, nil)
}

// persist sends documents until each is stored or refused, and returns those that met the limit of fields.
func (b *bulk) persist(ctx context.Context, pending []wire.Document) (crowded []wire.Document, err error) {
	most := len(pending)
	err = b.retry(ctx, "writing to OpenSearch", func() error {
		for len(pending) > 0 {
			sent := pending[:min(most, len(pending))]
			results, err := b.post(ctx, sent)
			// A body that is too large can also be answered with 429.
			if tooLarge := HasStatus(err, http.StatusRequestEntityTooLarge); tooLarge || HasStatus(err, http.StatusTooManyRequests) {
				most = (len(sent) + 1) / 2
				if tooLarge && len(sent) == 1 {
					b.refuse(sent[0], err)
					pending = pending[1:]
				}
				if tooLarge {
					continue
				}
			}
			if err != nil {
				return err
			}
			var again []wire.Document
			for i, result := range results {
				switch {
				case result.Status < http.StatusMultipleChoices || result.Status == http.StatusConflict:
				case strings.Contains(result.Reason, "Limit of total fields"):
					crowded = append(crowded, sent[i])
				case result.Status == http.StatusBadRequest && !result.isTemporary() && !strings.Contains(result.Reason, "write index"):
					b.refuse(sent[i], &result)
				default:
					again, err = append(again, sent[i]), &result
				}
			}
			if pending = slices.Concat(again, pending[len(sent):]); err != nil {
				return err
			}
			most = min(2*most, requestDocuments)
		}
		return nil
	})
	return crowded, err
}

// post makes one request, and returns a result for each document.
func (b *bulk) post(ctx context.Context, documents []wire.Document) ([]Error, error) {
	size := 0
	for _, document := range documents {
		size += len(document.JSON) + 64
	}
	body := make([]byte, 0, size)
	for _, document := range documents {
		action := `{"create":{"_id":`
		if b.logWins && !document.Adopted {
			action = `{"index":{"_id":`
		}
		body = append(jsonappend.String(append(body, action...), document.RunID), "}}\n"...)
		body = append(append(body, document.JSON...), '\n')
	}
	var answer struct {
		Items []map[string]struct {
			Status int
			Error  Error
		}
	}
	path := "/" + b.alias + "/_bulk?require_alias=true&filter_path=items.*.status,items.*.error.type,items.*.error.reason"
	if b.refresh.Swap(false) {
		path += "&refresh=true"
	}
	if err := b.send(ctx, http.MethodPost, path, body, &answer); err != nil {
		return nil, err
	}
	var results []Error
	for _, item := range answer.Items {
		for _, result := range item {
			results = append(results, Error{result.Status, result.Error.Type, result.Error.Reason})
		}
	}
	if len(results) != len(documents) {
		return nil, fmt.Errorf("OpenSearch gave %d results for %d documents", len(results), len(documents))
	}
	return results, nil
}
