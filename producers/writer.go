package producers

import (
	"context"
	"sync"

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
	end  job.Position
	last seal
}

// firstSeq is the offset that the raw topic gave the first line, once the batch is sent.
func (b *batch) firstSeq() int64 {
	if len(b.records) == 0 {
		return 0
	}
	return b.records[0].Offset
}

func (b *batch) isFull() bool { return b.bytes >= batchBytes || len(b.records) >= batchLines }

// writer sends one source's lines and notices, and waits until Kafka has them. It is safe for concurrent use.
type writer struct {
	bus      *kafka.Bus
	client   *kgo.Client
	source   job.Source
	timezone string
	status   *status

	// sending gives the live log and the backfill turns, so that Kafka never refuses their lines as one batch.
	sending sync.Mutex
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
	b.last = sealOf(line)
}

func (w *writer) sendLines(ctx context.Context, b *batch) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	send := func() error { return w.bus.SendWhatFits(ctx, w.client, b.records, w.asOversize) }
	if err := w.status.awaitKafka(send); err != nil {
		return writeError{err}
	}
	w.status.metrics.lines.Add(float64(len(b.records)))
	w.status.metrics.bytes.Add(float64(b.bytes))
	return nil
}

// asOversize stands in for a line that the raw topic cannot take. The processor makes a reject of it.
func (w *writer) asOversize(record *kgo.Record) *kgo.Record {
	line, _ := kafka.ReadLine(record) // add has made it
	if line.Kind != wire.KindOversize {
		line.Kind = wire.KindOversize
		line.Length = int64(len(line.Text))
	}
	smaller := w.bus.RawRecord(&line)
	kept := min(len(line.Text), wire.SampleBytes, w.bus.Room(smaller))
	smaller.Value = line.Text[:max(kept, 0)]
	return smaller
}

// noticeRoom is the size of the largest notice that Kafka takes.
func (w *writer) noticeRoom() int {
	return w.bus.Room(w.bus.Record(kafka.Snapshots, w.source, w.source.Cluster, nil))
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
