package processors

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

const (
	batchRecords = 1000
	// A snapshot older than this says too little of the present to be applied after a restart.
	snapshotLife = 10 * time.Minute
)

// worker processes one partition: it reads a batch, sends what follows from it, and only then commits.
type worker struct {
	env     stage.Env
	builder *document.Builder
	metrics *metrics
	claim   *kafka.Claim

	core   *core.Core
	outbox *outbox
	// next is the offset of the next line.
	next int64
}

func (w *worker) run(ctx context.Context) error {
	b := w.env.Bus
	saver, err := w.restore(ctx)
	if err != nil {
		return err
	}
	notices, err := b.OffsetAt(ctx, kafka.Snapshots, w.claim.Partition, time.Now().Add(-snapshotLife))
	if err != nil {
		return err
	}
	client, err := b.Client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{
		b.Name(kafka.Raw):       {w.claim.Partition: kgo.NewOffset().At(w.next)},
		b.Name(kafka.Snapshots): {w.claim.Partition: kgo.NewOffset().At(notices)},
	}))
	if err != nil {
		return err
	}
	defer client.Close()
	w.outbox = newOutbox(b, w.core, w.metrics)
	defer w.outbox.forget()

	writing, cancel := kafka.WithGrace(ctx)
	defer cancel()
	defer saver.wait()
	for {
		// What lies before the group's commit has been sent, so reading it only rebuilds the state.
		if w.next >= w.claim.Committed {
			if err := w.outbox.send(writing, client); err != nil {
				return err
			}
			w.claim.Commit(w.next)
		}
		saver.saveIfDue(writing, client, w.core, w.next)

		records, err := b.Poll(ctx, client, batchRecords)
		if ctx.Err() != nil {
			saver.saveAtStop(writing, client, w.core, w.next)
			return nil
		} else if err != nil {
			return err
		}
		if err := w.apply(records); err != nil {
			return err
		}
	}
}

func (w *worker) apply(records []*kgo.Record) error {
	raw := w.env.Bus.Name(kafka.Raw)
	for _, record := range records {
		handle := w.notice
		if record.Topic == raw {
			handle = w.line
		}
		if err := handle(record); err != nil {
			return err
		}
	}
	for _, log := range w.core.Logs() {
		w.outbox.of(log.Source).metrics.corrections.Add(float64(log.Settle()))
	}
	return nil
}

func (w *worker) line(record *kgo.Record) error {
	w.next = record.Offset + 1
	isNews := record.Offset >= w.claim.Committed
	if w.core.Out = (wire.Receiver{}); isNews {
		w.core.Out = w.outbox.receiver
	}
	line, err := kafka.ReadLine(record)
	switch {
	case errors.As(err, &wire.NewerFormatError{}):
		return err
	case err != nil:
		w.core.Reject(&line, err)
	case line.Kind != wire.KindAdopted: // those reach the index through a replay
		w.core.Add(&line)
		if isNews {
			w.outbox.of(line.Source).metrics.lines.Inc()
		}
	}
	return nil
}

func (w *worker) notice(record *kgo.Record) error {
	notice, err := wire.Decode[wire.Notice](record.Value)
	if errors.As(err, &wire.NewerFormatError{}) {
		return err
	} else if err != nil || notice.Cluster == "" {
		w.env.Log.Warn("skipping a message that qstream did not write", "topic", record.Topic, "offset", record.Offset)
		return nil
	}
	if log := w.core.Log(notice.Source); log != nil {
		log.Notice(&notice)
		if notice.Resend {
			w.outbox.of(notice.Source).copied = false
		}
	}
	return nil
}
