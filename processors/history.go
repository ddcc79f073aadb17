package processors

import (
	"context"
	"errors"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
	"github.com/qstream-hpc/qstream/schemas"
)

// History makes the job documents of one partition of the raw topic again, with
// today's configuration and prices. It joins no group and writes to no topic.
type History struct {
	bus       *kafka.Bus
	log       *slog.Logger
	partition int32
	wanted    func(job.Source) bool
	short     *shortfall.Shortfall

	core   *core.Core
	client *kgo.Client
	next   int64
	// latecomers are those that the first CatchUp found.
	latecomers *latecomers
	// batch has the documents that have not been handed to visit yet.
	batch []wire.Document
	visit func([]wire.Document) error
}

// OpenHistory stands before the first line. Sources that are not wanted are passed over.
func OpenHistory(
	bus *kafka.Bus, log *slog.Logger, settings Settings, partition int32, wanted func(job.Source) bool,
) (*History, error) {
	prices, err := loadPrices(settings)
	if err != nil {
		return nil, err
	}
	client, err := bus.Reader(kafka.Raw, partition, kgo.NewOffset().AtStart())
	if err != nil {
		return nil, err
	}
	h := &History{bus: bus, log: log, partition: partition, wanted: wanted, client: client}
	h.short = &shortfall.Shortfall{}
	h.core = core.New(core.Options{Stream: bus.Stream, Tariff: prices.tariff})
	h.core.Out.Job = func(document wire.Document) { h.batch = append(h.batch, document) }
	return h, nil
}

// NoteIn has what the partition lacks noted in short, and each line that cannot be read passed to reject.
func (h *History) NoteIn(short *shortfall.Shortfall, reject func(schemas.Reject)) {
	h.short = short
	h.core.Out.Reject = reject
	h.core.Out = noting(short, h.core.Out)
}

// Next is the offset of the first line that has not been read.
func (h *History) Next() int64 { return h.next }

// Close ends the connection.
func (h *History) Close() { h.client.Close() }

// CatchUp reads at least to the topic's present end, and can be called again for what has come since.
// Visit gets each batch of documents, and label names the work on the progress bar.
func (h *History) CatchUp(ctx context.Context, label string, visit func([]wire.Document) error) error {
	h.visit = visit
	first, end, err := h.bus.Span(ctx, kafka.Raw, h.partition)
	if err != nil {
		return err
	}
	if h.next < first {
		h.log.Warn("Kafka has deleted the oldest lines of the raw topic, so their runs are missing; "+
			"give it unlimited retention", "partition", h.partition, "lines", first-h.next)
		h.short.Deleted += first - h.next
		h.next = first
	}
	if h.latecomers == nil {
		if err := h.findLatecomers(ctx, end); err != nil {
			return err
		}
	}

	from := h.next
	bar := progressbar.New(label, end-from)
	defer bar.Close()
	for h.next < end {
		if err := h.readBatch(ctx); err != nil {
			return err
		}
		bar.Set(h.next - from)
	}
	return h.flush()
}

func (h *History) findLatecomers(ctx context.Context, end int64) error {
	h.latecomers = newLatecomers()
	bar := progressbar.New("putting the files in order", end-h.next)
	defer bar.Close()
	return h.scan(ctx, h.next, end, func(line *wire.Line) error {
		bar.Set(line.Seq - h.next)
		if line.Kind != wire.KindAdopted {
			h.latecomers.note(line)
		}
		return nil
	})
}

func (h *History) readBatch(ctx context.Context) error {
	records, err := h.bus.Poll(ctx, h.client, batchRecords)
	if err != nil {
		return err
	}
	add := func(line *wire.Line) error { return h.addInOrder(ctx, line) }
	for _, record := range records {
		h.next = record.Offset + 1
		if err := h.ifWanted(record, add, h.core.Reject); err != nil {
			return err
		}
	}
	return nil
}

// scan reads a stretch of the partition, apart from where the history stands.
func (h *History) scan(ctx context.Context, from, to int64, take func(*wire.Line) error) error {
	return h.bus.Scan(ctx, kafka.Raw, h.partition, from, to, func(record *kgo.Record) error {
		return h.ifWanted(record, take, func(*wire.Line, error) {}) // readBatch comes to it too
	})
}

// ifWanted hands a message to take, or to reject if it cannot be read. Such a one may be any source's.
func (h *History) ifWanted(record *kgo.Record, take func(*wire.Line) error, reject func(*wire.Line, error)) error {
	line, err := kafka.ReadLine(record)
	switch {
	case errors.As(err, &wire.NewerFormatError{}):
		return err
	case err != nil:
		reject(&line, err)
		return nil
	case !h.wanted(line.Source):
		return nil
	}
	return take(&line)
}

// addInOrder first adds the late lines that belong before a line. When their own turn comes, they are repeats.
func (h *History) addInOrder(ctx context.Context, line *wire.Line) error {
	for {
		file := h.latecomers.takeBefore(line)
		if file == nil {
			return h.add(line)
		}
		if err := h.addLate(ctx, line.Source, file); err != nil {
			return err
		}
	}
}

func (h *History) addLate(ctx context.Context, source job.Source, file *surveyedFile) error {
	log := h.core.Log(source)
	if log == nil {
		return nil // there is no room for the source, and its lines are rejected in their turn
	}
	log.Reordered = true
	defer log.RestartSeq()
	return h.scan(ctx, file.lateFrom, file.lateTo, func(line *wire.Line) error {
		if line.Source != source || line.File != file.id {
			return nil
		}
		return h.add(line)
	})
}

func (h *History) add(line *wire.Line) error {
	switch {
	case h.latecomers.isCut(line):
	case line.Kind == wire.KindAdopted:
		h.adopt(line)
	default:
		h.core.Add(line)
	}
	if len(h.batch) < batchRecords {
		return nil
	}
	return h.flush()
}

func (h *History) adopt(line *wire.Line) {
	run, bill, err := edh.Read(line.Source, line.Text)
	if err != nil {
		h.log.Warn("an adopted document is left out", "index", line.Name, "seq", line.Seq, "error", err)
		h.short.Unreadable++
		return
	}
	document := h.core.Document(h.core.Envelope(line.Source, line.Seq), run, &bill)
	document.Adopted = true
	h.batch = append(h.batch, document)
}

func (h *History) flush() error {
	batch := h.batch
	h.batch = nil
	return h.visit(batch)
}

// AdoptedRunID is the run_id of a document from EDH's index, or the reason why it describes no run.
func AdoptedRunID(source job.Source, document []byte) (string, error) {
	run, _, err := edh.Read(source, document)
	if err != nil {
		return "", err
	}
	return run.ID, nil
}
