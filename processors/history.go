package processors

import (
	"context"
	"errors"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// History makes the job documents of one partition of the raw topic again, with
// today's configuration and prices. It joins no group and writes to no topic.
type History struct {
	bus       *kafka.Bus
	log       *slog.Logger
	partition int32
	wanted    func(job.Source) bool
	builder   *document.Builder
	core      *core.Core
	client    *kgo.Client
	next      int64
	// latecomers are those that the first CatchUp found.
	latecomers *latecomers
	documents  []wire.Document
}

// OpenHistory stands before the first line. Sources that are not wanted are passed over.
func OpenHistory(
	bus *kafka.Bus, log *slog.Logger, settings Settings, partition int32, wanted func(job.Source) bool,
) (*History, error) {
	builder, err := document.NewBuilder(settings.cfg)
	if err != nil {
		return nil, err
	}
	client, err := bus.Reader(kafka.Raw, partition, kgo.NewOffset().AtStart())
	if err != nil {
		return nil, err
	}
	state := core.New(settings.cfg, builder, bus.Stream, false)
	h := &History{bus: bus, log: log, partition: partition, wanted: wanted, builder: builder, core: state, client: client}
	state.Out.Job = func(d wire.Document) { h.documents = append(h.documents, d) }
	return h, nil
}

// Close ends the connection.
func (h *History) Close() { h.client.Close() }

// CatchUp reads at least to the topic's present end, and can be called again for what has come since.
// Visit gets each batch of documents, and label names the work on the progress bar.
func (h *History) CatchUp(ctx context.Context, label string, visit func([]wire.Document) error) error {
	start, end, err := h.bus.Span(ctx, kafka.Raw, h.partition)
	if err != nil {
		return err
	}
	if h.next < start {
		h.log.Warn("Kafka has deleted the oldest lines of the raw topic, so their runs are missing; give it unlimited retention", "partition", h.partition, "lines", start-h.next)
		h.next = start
	}
	if h.latecomers == nil {
		if err := h.survey(ctx, end); err != nil {
			return err
		}
	}
	bar := progressbar.New(label, end-h.next)
	defer bar.Close()
	for from := h.next; h.next < end; bar.Set(h.next - from) {
		records, err := h.bus.Poll(ctx, h.client, batchRecords)
		if err != nil {
			return err
		}
		for _, record := range records {
			h.next = record.Offset + 1
			if err := h.read(record, func(line *wire.Line) error { return h.addInOrder(ctx, line, visit) }); err != nil {
				return err
			}
		}
	}
	return h.flush(visit)
}

func (h *History) survey(ctx context.Context, end int64) error {
	h.latecomers = newLatecomers()
	bar := progressbar.New("putting the files in order", end-h.next)
	defer bar.Close()
	return h.scan(ctx, h.next, end, func(line *wire.Line) error {
		if bar.Set(line.Seq - h.next); line.Kind != wire.KindAdopted {
			h.latecomers.note(line)
		}
		return nil
	})
}

func (h *History) scan(ctx context.Context, from, to int64, take func(*wire.Line) error) error {
	return h.bus.Scan(ctx, kafka.Raw, h.partition, from, to, func(record *kgo.Record) error { return h.read(record, take) })
}

// read passes over what cannot be read. The live processor has sent that to the rejects.
func (h *History) read(record *kgo.Record, take func(*wire.Line) error) error {
	line, err := kafka.ReadLine(record)
	switch {
	case errors.As(err, &wire.NewerFormatError{}):
		return err
	case err != nil || !h.wanted(line.Source):
		return nil
	}
	return take(&line)
}

// addInOrder first adds the late lines that belong before a line. When their own turn comes, they are repeats.
func (h *History) addInOrder(ctx context.Context, line *wire.Line, visit func([]wire.Document) error) error {
	for file := h.latecomers.takeBefore(line); file != nil; file = h.latecomers.takeBefore(line) {
		err := h.scan(ctx, file.from, file.to, func(late *wire.Line) error {
			if late.Source != line.Source || late.File != file.id {
				return nil
			}
			return h.add(late, visit)
		})
		if err != nil {
			return err
		}
		if log := h.core.Log(line.Source); log != nil {
			log.EventSeq = -1 // so that seq stays the line's offset, though it falls
		}
	}
	return h.add(line, visit)
}

func (h *History) add(line *wire.Line, visit func([]wire.Document) error) error {
	switch {
	case h.latecomers.isCut(line):
	case line.Kind != wire.KindAdopted:
		h.core.Add(line)
	default:
		h.adopt(line)
	}
	if len(h.documents) < batchRecords {
		return nil
	}
	return h.flush(visit)
}

func (h *History) adopt(line *wire.Line) {
	adopted, err := h.builder.Adopt(h.core.Envelope(line.Source, line.Seq), line.Text)
	if err != nil {
		h.log.Warn("an adopted document is left out", "index", line.Name, "seq", line.Seq, "error", err)
		return
	}
	h.documents = append(h.documents, adopted)
}

func (h *History) flush(visit func([]wire.Document) error) error {
	documents := h.documents
	h.documents = nil
	return visit(documents)
}

// AdoptedRunID is the run_id of a document from EDH's index, or the reason why it describes no run.
func AdoptedRunID(source job.Source, edh []byte) (string, error) {
	run, _, err := document.ReadEDH(source, edh)
	if err != nil {
		return "", err
	}
	return run.ID, nil
}
