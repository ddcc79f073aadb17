package processors

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// rawPartition reads the lines of some sources.
type rawPartition struct {
	bus       *kafka.Bus
	partition int32
	wanted    func(job.Source) bool
}

func partitionOf(bus *kafka.Bus, source job.Source) rawPartition {
	isWanted := func(other job.Source) bool { return other == source }
	return rawPartition{bus: bus, partition: bus.Partition(source.Cluster), wanted: isWanted}
}

func wholePartition(bus *kafka.Bus, partition int32) rawPartition {
	return rawPartition{bus: bus, partition: partition, wanted: func(job.Source) bool { return true }}
}

// span is all that the partition holds now.
func (r rawPartition) span(ctx context.Context) (all stretch, err error) {
	all.from, all.to, err = r.bus.Span(ctx, kafka.Raw, r.partition)
	return all, err
}

// scanShowing is scan with a progress bar.
func (r rawPartition) scanShowing(
	ctx context.Context, label string, within stretch, take func(*wire.Line) error,
) error {
	bar := progressbar.New(label, within.to-within.from)
	defer bar.Close()
	return r.scan(ctx, within, func(line *wire.Line) error {
		bar.Set(line.Seq - within.from)
		return take(line)
	})
}

// scan passes over the messages that cannot be read.
func (r rawPartition) scan(ctx context.Context, within stretch, take func(*wire.Line) error) error {
	return r.bus.Scan(ctx, kafka.Raw, r.partition, within.from, within.to, func(record *kgo.Record) error {
		return r.ifWanted(record, take, func(*wire.Line, error) {})
	})
}

// ifWanted hands a message to take, or to reject if it cannot be read. Such a one may be any source's.
func (r rawPartition) ifWanted(record *kgo.Record, take func(*wire.Line) error, reject func(*wire.Line, error)) error {
	line, err := kafka.ReadLine(record)
	switch {
	case errors.As(err, &wire.NewerFormatError{}):
		return err
	case err != nil:
		reject(&line, err)
		return nil
	case !r.wanted(line.Source):
		return nil
	}
	return take(&line)
}

// readAmendment takes one that qstream did not write for an empty one, since it would otherwise stop every reader.
func readAmendment(line *wire.Line) (wire.Amendment, error) {
	amendment, err := wire.Decode[wire.Amendment](line.Text)
	if errors.As(err, &wire.NewerFormatError{}) {
		return wire.Amendment{}, fmt.Errorf("the amendment at offset %d of the raw topic: %w", line.Seq, err)
	}
	if err != nil {
		amendment = wire.Amendment{}
	}
	return amendment, nil
}

// ordered hands on a surveyed partition's lines in the order of their logs, without the forgotten ones.
// Lines that it has fetched early come again in their own turn, when the core takes them for repeats.
type ordered struct {
	rawPartition
	survey *survey
	core   *core.Core
	take   func(*wire.Line) error
}

// add takes the lines in the topic's order.
func (o *ordered) add(ctx context.Context, line *wire.Line) error {
	source := o.survey.of(line.Source)
	if line.Kind == wire.KindAmendment || source.forgotten[idOf(line)] {
		return nil
	}
	for {
		file := source.takeLateBefore(line)
		if file == nil {
			return o.addAfterHead(ctx, source, line)
		}
		err := o.fetch(ctx, line.Source, file.id, file.late, func(late *wire.Line) error {
			return o.addAfterHead(ctx, source, late)
		})
		if err != nil {
			return err
		}
	}
}

func (o *ordered) addAfterHead(ctx context.Context, source *surveyedSource, line *wire.Line) error {
	if head, before := source.takeHead(line); head.to > 0 {
		err := o.fetch(ctx, line.Source, line.File, head, func(early *wire.Line) error {
			if early.Offset >= before {
				return nil
			}
			return o.addAfterHead(ctx, source, early)
		})
		if err != nil {
			return err
		}
	}
	if source.isCut(line) {
		return nil
	}
	return o.take(line)
}

// fetch reads a file's lines ahead of their turn.
func (o *ordered) fetch(
	ctx context.Context, source job.Source, file job.FileID, within stretch, take func(*wire.Line) error,
) error {
	log := o.core.Log(source)
	if log == nil {
		return nil // there is no room for the source, and its lines are rejected in their turn
	}
	log.Reordered = true
	defer log.RestartSeq()
	return o.scan(ctx, within, func(line *wire.Line) error {
		if line.Source != source || line.File != file {
			return nil
		}
		return take(line)
	})
}
