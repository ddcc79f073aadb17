package processors

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// amend makes a source's state anew from the lines before an amendment, as a replay reads them.
// So usage is right at once. Documents are left to that replay, which the sink asks for.
func (w *worker) amend(ctx context.Context, line *wire.Line) error {
	amendment, err := readAmendment(line)
	log := w.core.Log(line.Source)
	if err != nil || log == nil {
		return err
	}
	changesFiles := len(amendment.Forget)+len(amendment.Restore) > 0
	bringsLines := amendment.Resent && log.MayHaveMissedLines()
	if !changesFiles && !bringsLines {
		return nil
	}
	w.log.Info("history was amended, so it is read again", "source", log.Source.String())
	reread, forgotten, err := w.reread(ctx, line)
	if err != nil {
		return err
	}
	w.core.Amend(line.Source, reread, forgotten, line.Seq)
	out := w.outbox.of(line.Source)
	out.queue.owesCopy = true
	out.owesLast = true
	return nil
}

func (w *worker) reread(ctx context.Context, amendment *wire.Line) (*core.Core, map[job.FileID]bool, error) {
	raw := partitionOf(w.bus, amendment.Source)
	all, err := raw.span(ctx)
	if err != nil {
		return nil, nil, err
	}
	all.to = amendment.Seq + 1
	surveyed := newSurvey()
	if err := raw.scan(ctx, all, surveyed.note); err != nil {
		return nil, nil, err
	}
	state := core.New(w.options)
	lines := &ordered{rawPartition: raw, survey: surveyed, core: state, take: func(line *wire.Line) error {
		if line.Kind != wire.KindAdopted {
			state.Add(line)
		}
		return nil
	}}
	err = raw.scan(ctx, all, func(line *wire.Line) error { return lines.add(ctx, line) })
	return state, surveyed.of(amendment.Source).forgotten, err
}
