package processors

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
)

// lastLines is how near a recount must be for the worker to wait for it.
const lastLines = batchRecords

// recount makes a ledger anew, from history as a replay reads it. It has a core of its own, which
// follows the worker's in the background until both have read the same lines.
type recount struct {
	ctx  context.Context
	stop context.CancelFunc
	// done gets the result of each stretch. Until then, the fields below belong to the goroutine that reads it.
	done chan error

	core      *core.Core
	lines     *ordered
	next      int64
	isTrimmed bool
}

func startRecount(ctx context.Context, raw rawPartition, book *budget.Book, prices *tariff.Tariff, to int64) *recount {
	r := &recount{done: make(chan error, 1)}
	r.ctx, r.stop = context.WithCancel(ctx)
	r.core = core.New(core.Options{Stream: raw.bus.Stream, Tariff: func() *tariff.Tariff { return prices }})
	r.core.CountAgainst(book)
	r.core.Ledger().BeginHistory()
	r.lines = &ordered{rawPartition: raw, survey: newSurvey(), core: r.core, take: r.add}
	go func() { r.done <- r.begin(to) }()
	return r
}

func (r *recount) begin(to int64) error {
	all, err := r.lines.span(r.ctx)
	if err != nil {
		return err
	}
	r.next = all.from
	r.isTrimmed = all.from > 0
	if err := r.lines.scan(r.ctx, stretch{r.next, to}, r.lines.survey.note); err != nil {
		return err
	}
	return r.readTo(to)
}

func (r *recount) readTo(to int64) error {
	within := stretch{r.next, to}
	r.next = to
	return r.lines.scan(r.ctx, within, func(line *wire.Line) error { return r.lines.add(r.ctx, line) })
}

func (r *recount) add(line *wire.Line) error {
	if line.Kind != wire.KindAdopted {
		r.core.Add(line)
	} else if run, estimates, err := edh.Read(line.Source, line.Text); err == nil { // a replay leaves out the others too
		r.core.CountAdopted(run, estimates)
	}
	return nil
}

// reach reports whether the core has now read all lines before an offset. If not, it goes on towards it.
func (r *recount) reach(to int64) (hasArrived bool, err error) {
	select {
	case err = <-r.done:
	default:
		return false, nil
	}
	if err == nil && to-r.next > lastLines {
		go func() { r.done <- r.readTo(to) }()
		return false, nil
	}
	if err == nil {
		err = r.readTo(to)
	}
	if err != nil {
		return false, err
	}
	r.core.Ledger().EndHistory()
	return true, nil
}
