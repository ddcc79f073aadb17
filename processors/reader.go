package processors

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
)

// reader takes a partition's history through a core of its own, in the order in which a replay reads it.
type reader struct {
	core  *core.Core
	lines *ordered
	// next is the offset of the first line that has not been read. deleted counts those that Kafka has dropped.
	next, deleted int64
	// unreadable counts the adopted documents that describe no run. A replay leaves them out too.
	unreadable int64
}

func newReader(raw rawPartition, prices *tariff.Tariff) *reader {
	r := &reader{core: core.New(core.Options{Stream: raw.bus.Stream, Tariff: func() *tariff.Tariff { return prices }})}
	r.lines = &ordered{rawPartition: raw, survey: newSurvey(), core: r.core, take: r.add}
	return r
}

// begin puts the lines before an offset in order, and reads them.
func (r *reader) begin(ctx context.Context, to int64) error {
	all, err := r.lines.span(ctx)
	if err != nil {
		return err
	}
	r.next = all.from
	r.deleted = all.from
	if err := r.lines.scan(ctx, stretch{r.next, to}, r.lines.survey.note); err != nil {
		return err
	}
	return r.readTo(ctx, to)
}

// readTo takes any lines beyond those of begin as they come.
func (r *reader) readTo(ctx context.Context, to int64) error {
	within := stretch{r.next, to}
	r.next = to
	return r.lines.scan(ctx, within, func(line *wire.Line) error { return r.lines.add(ctx, line) })
}

func (r *reader) add(line *wire.Line) error {
	if line.Kind != wire.KindAdopted {
		r.core.Add(line)
		return nil
	}
	if run, estimates, err := edh.Read(line.Source, line.Text); err == nil {
		r.core.CountAdopted(run, estimates, line.Seq)
	} else {
		r.unreadable++
	}
	return nil
}

// isOutOfOrder reports whether a line that a core has just had can change runs that have long been closed.
// Only reading history again tells how.
func isOutOfOrder(state *core.Core, line *wire.Line) bool {
	return line.Kind == wire.KindAdopted || line.Kind == wire.KindAmendment || state.IsOld(line)
}
