package processors

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

const (
	batchRecords = 1000
	// A snapshot older than this says too little of the present to be applied after a restart.
	snapshotLife = 10 * time.Minute
)

// worker processes one partition: it reads a batch, sends what follows from it, and only then commits.
//
// It starts at the latest checkpoint, which is at or before the group's commit. What follows from
// the lines in between has been sent already, so they are read in silence, to rebuild the state.
type worker struct {
	bus    *kafka.Bus
	log    *slog.Logger
	claim  *kafka.Claim
	core   *core.Core
	outbox *outbox
	saver  *saver
	// next is the offset of the next line.
	next int64
}

func (w *worker) run(ctx context.Context) error {
	client, err := w.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	writing, cancel := kafka.WithGrace(ctx)
	defer cancel()
	defer w.saver.wait()

	for {
		if !w.isRebuilding() {
			if err := w.outbox.send(writing, client); err != nil {
				return err
			}
			w.claim.Commit(w.next)
		}
		w.saver.saveIfDue(writing, client, w.core, w.next)

		records, err := w.bus.Poll(ctx, client, batchRecords)
		if ctx.Err() != nil {
			w.saver.saveAtStop(writing, client, w.core, w.next)
			return nil
		}
		if err != nil {
			return err
		}
		if err := w.apply(records); err != nil {
			return err
		}
	}
}

func (w *worker) isRebuilding() bool { return w.next < w.claim.Committed }

// connect returns a client that reads the partition's lines, and its recent notices.
func (w *worker) connect(ctx context.Context) (*kgo.Client, error) {
	partition := w.claim.Partition
	firstNotice, err := w.bus.OffsetAt(ctx, kafka.Snapshots, partition, time.Now().Add(-snapshotLife))
	if err != nil {
		return nil, err
	}
	return w.bus.Client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{
		w.bus.Name(kafka.Raw):       {partition: kgo.NewOffset().At(w.next)},
		w.bus.Name(kafka.Snapshots): {partition: kgo.NewOffset().At(firstNotice)},
	}))
}

func (w *worker) apply(records []*kgo.Record) error {
	raw := w.bus.Name(kafka.Raw)
	for _, record := range records {
		var err error
		if record.Topic == raw {
			err = w.applyLine(record)
		} else {
			err = w.applyNotice(record)
		}
		if err != nil {
			return err
		}
	}
	for _, log := range w.core.Logs() {
		corrections := log.ApplyNotices()
		w.outbox.of(log.Source).metrics.corrections.Add(float64(corrections))
	}
	return nil
}

func (w *worker) applyLine(record *kgo.Record) error {
	w.next = record.Offset + 1
	wasSent := record.Offset < w.claim.Committed
	if wasSent {
		w.core.Out = wire.Receiver{}
	} else {
		w.core.Out = w.outbox.receiver
	}

	line, err := kafka.ReadLine(record)
	switch {
	case errors.As(err, &wire.NewerFormatError{}):
		return err
	case err != nil:
		w.core.Reject(&line, err)
	case line.Kind == wire.KindAdopted: // those reach the index through a replay
	default:
		w.core.Add(&line)
		if !wasSent {
			w.outbox.of(line.Source).metrics.lines.Inc()
		}
	}
	return nil
}

func (w *worker) applyNotice(record *kgo.Record) error {
	notice, err := wire.Decode[wire.Notice](record.Value)
	if errors.As(err, &wire.NewerFormatError{}) {
		return err
	}
	if err != nil || notice.Cluster == "" {
		w.log.Warn("skipping a message that qstream did not write", "topic", record.Topic, "offset", record.Offset)
		return nil
	}
	if notice.Check != nil {
		return nil
	}
	log := w.core.Log(notice.Source)
	if log == nil { // the source's lines are rejected, with the reason
		return nil
	}
	log.Notice(&notice)
	if notice.Resend {
		w.outbox.of(notice.Source).queue.owesCopy = true
	}
	return nil
}
