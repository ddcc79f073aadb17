package replay

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/index"
	"github.com/qstream-hpc/qstream/internal/progress"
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
	bar := progress.New(label, 0)
	defer bar.Close()
	writer, ctx := errgroup.WithContext(ctx)
	writer.SetLimit(1)
	var batch []wire.Document
	err := f.history.CatchUp(ctx, func(documents []wire.Document, done, total int64) error {
		bar.SetTotal(total)
		bar.Set(done)
		f.adopted = f.adopted || slices.ContainsFunc(documents, func(d wire.Document) bool { return d.Adopted })
		if batch = append(batch, documents...); len(batch) >= index.BatchDocuments || done >= total {
			full, logWins := batch, f.adopted && !f.Rollback
			writer.Go(func() error { return f.write(ctx, full, logWins) })
			batch = nil
		}
		return nil
	})
	if failure := writer.Wait(); failure != nil && !errors.Is(failure, context.Canceled) || err == nil {
		return failure
	}
	return err
}

func (f *filler) write(ctx context.Context, documents []wire.Document, logWins bool) error {
	refusals, err := f.index.Write(ctx, f.alias, documents, logWins)
	for _, refusal := range refusals {
		f.env.Log.Warn("a document was not indexed", "run_id", refusal.Document.RunID, "reason", refusal.Reason)
	}
	return err
}
