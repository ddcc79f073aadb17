package processors

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/progress"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// History makes the job documents of one partition of the raw topic again, with
// today's configuration and prices. It joins no group and writes to no topic.
type History struct {
	env       stage.Env
	partition int32
	wanted    func(wire.Source) bool
	builder   *document.Builder
	core      *core.Core
	client    *kgo.Client
	next      int64
}

// OpenHistory stands before the first line. Sources that are not wanted are passed over.
func OpenHistory(env stage.Env, partition int32, wanted func(wire.Source) bool) (*History, error) {
	builder, err := document.NewBuilder(env.Config)
	if err != nil {
		return nil, err
	}
	client, err := env.Bus.Reader(bus.Raw, partition, kgo.NewOffset().AtStart())
	if err != nil {
		return nil, err
	}
	state := core.New(env.Config, builder, env.Bus.Stream, false)
	return &History{env: env, partition: partition, wanted: wanted, builder: builder, core: state, client: client}, nil
}

// Close ends the connection.
func (h *History) Close() { h.client.Close() }

// CatchUp reads at least to the topic's present end, and can be called again for what has come since.
// Visit gets each batch of documents, and label names the work on the progress bar.
func (h *History) CatchUp(ctx context.Context, label string, visit func([]wire.Document) error) error {
	start, end, err := h.env.Bus.Span(ctx, bus.Raw, h.partition)
	if err != nil {
		return err
	}
	if h.next < start {
		h.env.Log.Warn("Kafka has deleted the oldest lines of the raw topic, so their runs are missing; give it unlimited retention", "partition", h.partition, "lines", start-h.next)
		h.next = start
	}
	bar := progress.New(label, end-h.next)
	defer bar.Close()
	for from := h.next; h.next < end; bar.Set(h.next - from) {
		records, err := bus.Poll(ctx, h.client, batchRecords)
		if err != nil {
			return err
		}
		documents, err := h.documentsOf(records)
		if err != nil {
			return err
		}
		if err := visit(documents); err != nil {
			return err
		}
	}
	return nil
}

// documentsOf passes over what cannot be read. The live processor has sent that to the rejects.
func (h *History) documentsOf(records []*kgo.Record) (documents []wire.Document, err error) {
	h.core.Out.Job = func(d wire.Document) { documents = append(documents, d) }
	for _, record := range records {
		h.next = record.Offset + 1
		line, err := wire.ReadLine(record)
		switch {
		case errors.As(err, &wire.NewerFormatError{}):
			return nil, err
		case err != nil || !h.wanted(line.Source):
		case line.Kind != wire.KindAdopted:
			h.core.Add(&line)
		default:
			if adopted, err := h.builder.Adopt(h.core.Envelope(line.Source, line.Seq), line.Text); err == nil {
				documents = append(documents, adopted)
			}
		}
	}
	return documents, nil
}

// AdoptedRunID is the run_id of a document from EDH's index, or the reason why it describes no run.
func AdoptedRunID(source wire.Source, edh []byte) (string, error) {
	run, _, err := document.ReadEDH(source, edh)
	if err != nil {
		return "", err
	}
	return run.ID, nil
}
