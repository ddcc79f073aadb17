package opensearch

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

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
	// LogWins lets a document from the log replace a run's first, which may be an adopted one.
	LogWins bool
	// Refresh has the first request empty the index's buffer, on its own thread. Left to OpenSearch, that
	// takes the refresh thread, of which a small node has one, and the serving index goes stale meanwhile.
	Refresh bool
}

// Write stores documents through an alias. A run that is there already yields only to a correction.
// A document without JSON deletes its run. If the alias is gone, the error is one for IsNotFound.
//
// The library's BulkIndexer would not do: it retries no document, and closes without an error when all have failed.
func (c *Client) Write(
	ctx context.Context, alias string, documents []wire.Document, options WriteOptions,
) ([]Refusal, error) {
	b := &bulk{client: c, alias: alias, logWins: options.LogWins}
	b.refresh.Store(options.Refresh)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for len(documents) > 0 {
		chunk := firstRequest(documents)
		documents = documents[len(chunk):]
		group.Go(func() error { return b.write(ctx, chunk) })
	}
	err := group.Wait()
	return b.refusals, err
}

// firstRequest returns the documents that fill one request.
func firstRequest(documents []wire.Document) []wire.Document {
	size := 0
	for i, document := range documents {
		if i == requestDocuments || size >= requestBytes {
			return documents[:i]
		}
		size += len(document.JSON)
	}
	return documents
}

// bulk is one call of Write.
type bulk struct {
	client  *Client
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

// write stores one request's documents. Users can invent names of resources, and so fill the index's limit of fields.
// A run must not be lost for that, so it is then stored whole, with its new names not searchable.
func (b *bulk) write(ctx context.Context, documents []wire.Document) error {
	overLimit, err := b.deliver(ctx, documents)
	if err != nil || len(overLimit) == 0 {
		return err
	}
	b.unmapping.Lock()
	defer b.unmapping.Unlock()
	writeErr := b.writeUnmapped(ctx, overLimit)
	restoreErr := b.client.MapNewFields(ctx, b.alias, true)
	return errors.Join(writeErr, restoreErr)
}

// writeUnmapped repeats itself, because another process may turn new fields on again between its two steps.
func (b *bulk) writeUnmapped(ctx context.Context, documents []wire.Document) (err error) {
	for len(documents) > 0 {
		if err := b.client.MapNewFields(ctx, b.alias, false); err != nil {
			return err
		}
		documents, err = b.deliver(ctx, documents)
		if err != nil {
			return err
		}
	}
	return nil
}

// deliver sends documents until each is stored or refused, and returns those that met the limit of fields.
func (b *bulk) deliver(ctx context.Context, documents []wire.Document) ([]wire.Document, error) {
	d := &delivery{bulk: b, pending: documents, limit: len(documents)}
	err := b.client.transport.retry(ctx, "writing to OpenSearch", func() error {
		for len(d.pending) > 0 {
			if err := d.sendNext(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return d.overLimit, err
}

// delivery is what one call of deliver remembers from one attempt to the next.
type delivery struct {
	*bulk
	pending, overLimit []wire.Document
	// limit is the most documents in a request. Servers and proxies do not say how large a body they take,
	// so it halves when one was too large, and doubles when one went through.
	limit int
}

// sendNext makes one request. After an error, what has still to be sent is at the front of pending.
func (d *delivery) sendNext(ctx context.Context) error {
	sent := d.pending[:min(d.limit, len(d.pending))]
	half := (len(sent) + 1) / 2
	results, err := d.post(ctx, sent)
	switch {
	case hasStatus(err, http.StatusRequestEntityTooLarge):
		d.limit = half
		if len(sent) == 1 {
			d.refuse(sent[0], err)
			d.pending = d.pending[1:]
		}
		return nil
	case hasStatus(err, http.StatusTooManyRequests): // also the answer to a body that is too large for the heap
		d.limit = half
		return err
	case err != nil:
		return err
	}
	again, err := d.settle(sent, results)
	d.pending = slices.Concat(again, d.pending[len(sent):])
	if err != nil {
		return err
	}
	d.limit = min(2*d.limit, requestDocuments)
	return nil
}

// settle acts on each document's result. It returns those whose failure was not their own fault, and the last one's.
func (d *delivery) settle(sent []wire.Document, results []Error) (again []wire.Document, failure error) {
	for i, document := range sent {
		result := &results[i]
		switch {
		case result.Status < http.StatusMultipleChoices:
		case result.Status == http.StatusConflict: // the run is there already
		case result.Status == http.StatusNotFound && result.Type == "": // there was nothing to delete
		case strings.Contains(result.Reason, "Limit of total fields"):
			d.overLimit = append(d.overLimit, document)
		case blamesTheDocument(result):
			d.refuse(document, result)
		default:
			again = append(again, document)
			failure = result
		}
	}
	return again, failure
}

// blamesTheDocument leaves out a closed index and an alias with no write index, which are answered with 400 too.
// Taken for refusals, they would send every run to the rejects.
func blamesTheDocument(result *Error) bool {
	noWriteIndex := strings.Contains(result.Reason, "write index")
	return result.Status == http.StatusBadRequest && !result.isTemporary() && !noWriteIndex
}
