package processors

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// lastLines is how near a recount must be for the worker to wait for it.
const lastLines = batchRecords

// recount makes a ledger anew. Its reader follows the worker in the background, until both have read the same lines.
type recount struct {
	ctx  context.Context
	stop context.CancelFunc
	// done gets the result of each stretch. Until then, the reader belongs to the goroutine that reads it.
	done chan error
	*reader
}

func startRecount(ctx context.Context, raw rawPartition, book *budget.Book, prices *tariff.Tariff, to int64) *recount {
	r := &recount{done: make(chan error, 1), reader: newReader(raw, prices)}
	r.ctx, r.stop = context.WithCancel(ctx)
	r.core.CountAgainst(book)
	r.core.Ledger().BeginHistory()
	go func() { r.done <- r.begin(r.ctx, to) }()
	return r
}

// reach reports whether the core has now read all lines before an offset. If not, it goes on towards it.
func (r *recount) reach(to int64) (hasArrived bool, err error) {
	select {
	case err = <-r.done:
	default:
		return false, nil
	}
	if err == nil && to-r.next > lastLines {
		go func() { r.done <- r.readTo(r.ctx, to) }()
		return false, nil
	}
	if err == nil {
		err = r.readTo(r.ctx, to)
	}
	if err != nil {
		return false, err
	}
	r.core.Ledger().EndHistory()
	return true, nil
}
