package producers

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// One batch is in flight at a time, so these bound the memory of an outage too.
const (
	batchBytes = 512 << 10
	batchLines = 1000
)

// batch is consecutive lines of one log that have yet to be sent.
type batch struct {
	records []*kgo.Record
	bytes   int
	// end is the position after the last line.
	end job.Position
}

func (b *batch) isFull() bool { return b.bytes >= batchBytes || len(b.records) >= batchLines }

// writer sends one source's lines and notices, and waits until Kafka has them. It is safe for concurrent use.
type writer struct {
	bus      *kafka.Bus
	client   *kgo.Client
	source   job.Source
	timezone string
	status   *status
}

// add puts a copy of a line in a batch.
func (w *writer) add(b *batch, line *wire.Line) {
	line.Source = w.source
	line.Timezone = w.timezone
	record := w.bus.RawRecord(line)
	record.Value = append([]byte{}, line.Text...) // never nil, which to Kafka is no value at all
	b.records = append(b.records, record)
	b.bytes += len(line.Text)
	b.end = line.End()
}

func (w *writer) sendLines(ctx context.Context, b *batch) error {
	if err := w.status.awaitKafka(func() error { return kafka.Send(ctx, w.client, b.records...) }); err != nil {
		return writeError{err}
	}
	w.status.metrics.lines.Add(float64(len(b.records)))
	w.status.metrics.bytes.Add(float64(b.bytes))
	return nil
}

func (w *writer) sendMark(ctx context.Context, mark *wire.Mark) error {
	if err := w.notify(ctx, wire.Notice{Mark: mark}); err != nil {
		return err
	}
	w.status.metrics.markTime.Set(float64(mark.Time.UnixMilli()) / 1000)
	return nil
}

func (w *writer) notify(ctx context.Context, notice wire.Notice) error {
	notice.Source = w.source
	if err := w.status.awaitKafka(func() error { return w.bus.Notify(ctx, w.client, notice) }); err != nil {
		return writeError{err}
	}
	return nil
}
