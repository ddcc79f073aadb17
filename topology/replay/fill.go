package replay

import (
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// filler writes the raw topic's documents through an alias.
type filler struct {
	raw    *processors.History
	client *opensearch.Client
	log    *slog.Logger
	alias  string
	// keepStored is for a rollback, which must not give the previous index's runs today's prices.
	keepStored bool
	// After an adopted document, one from the log may have to replace it.
	sawAdopted bool
	// replaces has the other id of each run that has one.
	replaces map[string]string
	// prices is nil under --force, and after the swap, when it is too late to refuse.
	prices *priceCheck
	// held has the unpriced runs that a rollback has yet to add.
	held map[string]wire.Document
}

func (r *replay) newFiller(ctx context.Context, alias string) (f *filler, err error) {
	f = &filler{
		raw:        r.raw,
		client:     r.client,
		log:        r.log,
		alias:      alias,
		keepStored: r.Rollback,
		replaces:   map[string]string{},
		held:       map[string]wire.Document{},
	}
	switch {
	case r.Force:
	case r.Rollback:
		f.prices, err = newPriceCheck(ctx, r.client, nil, r.catalog.Serving, r.catalog.Previous)
	default:
		f.prices, err = newPriceCheck(ctx, r.client, r.adopted, r.catalog.Serving)
	}
	return f, err
}

// catchUp returns when all that the raw topic holds now is stored. It fails if that would leave priced runs unpriced.
func (f *filler) catchUp(ctx context.Context, label string) error {
	err := f.transfer(ctx, label)
	switch {
	case err != nil || f.prices == nil:
		return err
	case f.keepStored:
		return f.releaseHeld(ctx)
	}
	return f.prices.refusal("the replay would leave priced runs unpriced")
}

// transfer reads one batch while it writes another.
func (f *filler) transfer(ctx context.Context, label string) error {
	writer, ctx := errgroup.WithContext(ctx)
	writer.SetLimit(1)
	var batch []wire.Document
	flush := func() {
		full := batch
		batch = nil
		options := opensearch.WriteOptions{LogWins: f.sawAdopted && !f.keepStored, Refresh: true}
		writer.Go(func() error { return f.write(ctx, full, options) })
	}
	readErr := f.raw.CatchUp(ctx, label, func(documents []wire.Document) error {
		for i := range documents {
			f.note(&documents[i])
		}
		batch = append(batch, documents...)
		// Larger batches are faster, but each one's refresh then holds up the serving index for longer.
		if len(batch) >= opensearch.BatchDocuments {
			flush()
		}
		return ctx.Err()
	})
	if readErr == nil {
		flush()
	}
	// A write that fails ends the reading too, so its error is the cause.
	if err := writer.Wait(); err != nil {
		return err
	}
	return readErr
}

func (f *filler) note(document *wire.Document) {
	f.sawAdopted = f.sawAdopted || document.Adopted
	if document.Replaces != "" {
		f.replaces[document.RunID] = document.Replaces
	}
}

func (f *filler) write(ctx context.Context, documents []wire.Document, options opensearch.WriteOptions) (err error) {
	if f.prices != nil {
		if err := f.prices.note(ctx, documents); err != nil {
			return err
		}
	}
	if f.keepStored {
		documents, err = f.missing(ctx, documents)
		if err != nil {
			return err
		}
	}
	if f.keepStored && f.prices != nil {
		documents, err = f.holdUnpriced(ctx, documents)
		if err != nil {
			return err
		}
	}
	return f.store(ctx, documents, options)
}

func (f *filler) store(ctx context.Context, documents []wire.Document, options opensearch.WriteOptions) error {
	refusals, err := f.client.Write(ctx, f.alias, documents, options)
	for _, refusal := range refusals {
		f.log.Warn("a document was not indexed", "run_id", refusal.Document.RunID, "reason", refusal.Reason)
	}
	return err
}
