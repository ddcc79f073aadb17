package replay

import (
	"cmp"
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
}

// catchUp returns when all that the raw topic holds now is stored. It reads one batch while it writes another.
func (f *filler) catchUp(ctx context.Context, label string) error {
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

func (f *filler) write(ctx context.Context, documents []wire.Document, options opensearch.WriteOptions) error {
	documents, err := f.missing(ctx, documents)
	if err != nil {
		return err
	}
	refusals, err := f.client.Write(ctx, f.alias, documents, options)
	for _, refusal := range refusals {
		f.log.Warn("a document was not indexed", "run_id", refusal.Document.RunID, "reason", refusal.Reason)
	}
	return err
}

// missing leaves out of a rollback the runs that the previous index has under their other id.
func (f *filler) missing(ctx context.Context, documents []wire.Document) ([]wire.Document, error) {
	if !f.keepStored {
		return documents, nil
	}
	for i := range documents {
		documents[i].YieldsTo = cmp.Or(documents[i].YieldsTo, documents[i].Replaces)
	}
	return f.client.WithoutYielding(ctx, f.alias, documents)
}
