package replay

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// filler writes the raw topic's documents through an alias.
type filler struct {
	*replay
	alias string
	// After an adopted document, one from the log may have to replace it.
	adopted bool
}

// catchUp returns when all that the raw topic holds now is stored. It reads one batch while it writes another.
func (f *filler) catchUp(ctx context.Context, label string) error {
	writer, ctx := errgroup.WithContext(ctx)
	writer.SetLimit(1)
	var batch []wire.Document
	flush := func() {
		full, logWins := batch, f.adopted && !f.Rollback
		writer.Go(func() error { return f.write(ctx, full, logWins) })
		batch = nil
	}
	err := f.history.CatchUp(ctx, label, func(documents []wire.Document) error {
		f.adopted = f.adopted || slices.ContainsFunc(documents, func(d wire.Document) bool { return d.Adopted })
		// Larger batches are faster, but each one's refresh then holds up the serving index for longer.
		if batch = append(batch, documents...); len(batch) >= opensearch.BatchDocuments {
			flush()
		}
		return nil
	})
	if err == nil {
		flush()
	}
	return cmp.Or(writer.Wait(), err)
}

func (f *filler) write(ctx context.Context, documents []wire.Document, logWins bool) error {
	refusals, err := f.index.Write(ctx, f.alias, documents, opensearch.WriteOptions{LogWins: logWins, Refresh: true})
	for _, refusal := range refusals {
		f.env.Log.Warn("a document was not indexed", "run_id", refusal.Document.RunID, "reason", refusal.Reason)
	}
	return err
}
