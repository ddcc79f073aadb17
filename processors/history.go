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
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
)

var errAmended = errors.New("files were forgotten, brought back or sent again while history was read; try again")

// History makes the job documents of one partition of the raw topic again, with
// today's configuration and prices. It joins no group and writes to no topic.
type History struct {
	rawPartition
	log   *slog.Logger
	short *shortfall.Shortfall

	core *core.Core
	// adopted takes each run from EDH's index.
	adopted func(*wire.Line, *job.Run, job.Amounts)
	client  *kgo.Client
	next    int64
	// lines goes by the survey that the first CatchUp made, up to surveyedTo.
	lines      *ordered
	surveyedTo int64
	// batch has the documents that have not been handed to visit yet.
	batch []wire.Document
	visit func([]wire.Document) error
}

// OpenHistory stands before the first line. Sources that are not wanted are passed over.
func OpenHistory(
	bus *kafka.Bus, log *slog.Logger, settings Settings, partition int32, wanted func(job.Source) bool,
) (*History, error) {
	prices, err := tarifffiles.Load(settings.cfg.Tariff())
	if err != nil {
		return nil, err
	}
	return openHistory(rawPartition{bus, partition, wanted}, log, prices)
}

func openHistory(raw rawPartition, log *slog.Logger, prices *tariff.Tariff) (*History, error) {
	client, err := raw.bus.Reader(kafka.Raw, raw.partition, kgo.NewOffset().AtStart())
	if err != nil {
		return nil, err
	}
	h := &History{rawPartition: raw, log: log, client: client, short: &shortfall.Shortfall{}}
	h.core = core.New(core.Options{Stream: raw.bus.Stream, Tariff: func() *tariff.Tariff { return prices }})
	h.core.Out.Job = func(document wire.Document) { h.batch = append(h.batch, document) }
	h.adopted = h.core.Adopt
	return h, nil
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
		h.log.Warn("Kafka has deleted the oldest lines of the raw topic, so their runs are missing "+
			"unless the producer has sent them again; give it unlimited retention",
			"partition", h.partition, "lines", first-h.next)
		h.short.Deleted += first - h.next
		h.next = first
	}
	if h.lines == nil {
		if err := h.surveyTo(ctx, end); err != nil {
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

func (h *History) surveyTo(ctx context.Context, end int64) error {
	surveyed := newSurvey()
	h.lines = &ordered{rawPartition: h.rawPartition, survey: surveyed, core: h.core, take: h.add}
	h.surveyedTo = end
	return h.scanShowing(ctx, "putting the files in order", stretch{h.next, end}, surveyed.note)
}

// FirstAmendment returns the offset of a source's first amendment from an offset on, or else Next.
// It is known after the first CatchUp, as is Forgotten.
func (h *History) FirstAmendment(source job.Source, since int64) int64 {
	for _, seq := range h.lines.survey.of(source).amendments {
		if seq >= since {
			return seq
		}
	}
	return h.next
}

// Forgotten maps the files of a source that were forgotten from an offset on to the offset of their first line.
func (h *History) Forgotten(source job.Source, since int64) map[job.FileID]int64 {
	surveyed := h.lines.survey.of(source)
	firstLines := map[job.FileID]int64{}
	for id := range surveyed.forgotten {
		if file := surveyed.files[id]; file != nil && file.forgottenAt >= since {
			firstLines[id] = file.firstSeq
		}
	}
	return firstLines
}

func (h *History) readBatch(ctx context.Context) error {
	records, err := h.bus.Poll(ctx, h.client, batchRecords)
	if err != nil {
		return err
	}
	add := func(line *wire.Line) error {
		if line.Kind == wire.KindAmendment && line.Seq >= h.surveyedTo {
			return errAmended
		}
		return h.lines.add(ctx, line)
	}
	for _, record := range records {
		h.next = record.Offset + 1
		if err := h.ifWanted(record, add, h.core.Reject); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) add(line *wire.Line) error {
	if line.Kind == wire.KindAdopted {
		h.adopt(line)
	} else {
		h.core.Add(line)
	}
	if len(h.batch) < batchRecords {
		return nil
	}
	return h.flush()
}

func (h *History) adopt(line *wire.Line) {
	run, estimates, err := edh.Read(line.Source, line.Text)
	if err != nil {
		h.log.Warn("an adopted document is left out", "index", line.Name, "seq", line.Seq, "error", err)
		h.short.Unreadable++
		return
	}
	h.adopted(line, run, estimates)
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
