package processors

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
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
	checks *selfcheck.Monitor

	options core.Options
	core    *core.Core
	outbox  *outbox
	saver   *saver
	meter   *meter
	// next is the offset of the next line, and sent that of the first whose output may not have been sent.
	next, sent int64
	checkedAt  time.Time
}

func (w *worker) run(ctx context.Context) error {
	if err := w.findWhatWasSent(ctx); err != nil {
		return err
	}
	client, err := w.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	writing, cancel := kafka.WithGrace(ctx)
	defer cancel()
	defer w.saver.wait()

	batch := batchRecords // until the first, the worker may be any way behind
	for {
		if !w.isRebuilding() {
			if err := w.outbox.send(writing, client); err != nil {
				return err
			}
			w.claim.Commit(w.next)
			w.checkIfDue()
			w.meter.follow(ctx, batch, w.next)
		}
		w.saver.saveIfDue(writing, client, w.core, w.next)

		records, err := w.bus.PollFor(ctx, w.meter.patience(), client, batchRecords)
		if ctx.Err() != nil {
			w.saver.saveAtStop(writing, client, w.core, w.next)
			return nil
		}
		if err != nil {
			return err
		}
		if err := w.apply(ctx, records); err != nil {
			return err
		}
		batch = len(records)
	}
}

func (w *worker) isRebuilding() bool { return w.next < w.sent }

// findWhatWasSent trusts only a commit that a processor made. A checkpoint also proves that all before it was sent.
func (w *worker) findWhatWasSent(ctx context.Context) error {
	w.sent = w.claim.Committed
	if w.claim.IsSetByHand && w.sent > w.next {
		w.log.Warn("the group's offset was set by hand, so all since the last checkpoint is sent again",
			"partition", w.claim.Partition, "lines", w.sent-w.next)
		w.sent = w.next
	}
	start, end, err := w.bus.Span(ctx, kafka.Jobs, w.claim.Partition)
	w.outbox.owesEachLast = start == end && w.sent > 0
	return err
}

func (w *worker) checkIfDue() {
	if time.Since(w.checkedAt) < wire.CheckInterval {
		return
	}
	others := w.checks.Results()
	for _, log := range w.core.Logs() {
		w.checkedAt = time.Now()
		result := check(log, others, w.checkedAt)
		result.Tariff = w.core.Tariff().Digest
		w.checks.Report(log.Source, result)
	}
}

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

func (w *worker) apply(ctx context.Context, records []*kgo.Record) error {
	raw := w.bus.Name(kafka.Raw)
	for _, record := range records {
		var err error
		if record.Topic == raw {
			err = w.applyLine(ctx, record)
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

func (w *worker) applyLine(ctx context.Context, record *kgo.Record) error {
	w.next = record.Offset + 1
	wasSent := record.Offset < w.sent
	if wasSent {
		w.core.Out = wire.Receiver{Job: func(wire.Document) {}} // the next document names the one before it
	} else {
		w.core.Out = w.outbox.receiver
	}

	line, err := kafka.ReadLine(record)
	defer w.meter.noteLine(&line)
	switch {
	case errors.As(err, &wire.NewerFormatError{}):
		return err
	case err != nil:
		w.core.Reject(&line, err)
	case line.Kind == wire.KindAdopted: // those reach the index through a replay
	case line.Kind == wire.KindAmendment:
		return w.amend(ctx, &line)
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
