package processors

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/processors/internal/checkpoint"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// A checkpoint is due after this many lines, or half as many as it would hold jobs. So writing
// checkpoints takes a bounded share of the time, and a restart reads little more than it loads.
const (
	checkpointLines    = 20_000
	checkpointInterval = 5 * time.Minute
)

// saver reads a partition's checkpoint at the start, and then writes new ones, one at a time, beside the worker.
type saver struct {
	bus       *kafka.Bus
	log       *slog.Logger
	partition int32
	store     *checkpoint.Store

	// The last checkpoint was begun at this offset and time. written is closed when it is done.
	lastNext int64
	lastTime time.Time
	written  chan struct{}
}

func newSaver(bus *kafka.Bus, log *slog.Logger, partition int32) *saver {
	s := &saver{
		bus: bus, log: log, partition: partition,
		store:   checkpoint.NewStore(bus, partition, core.StateVersion),
		written: make(chan struct{}),
	}
	close(s.written)
	return s
}

// restore returns the state, and the offset from which to go on.
func (s *saver) restore(ctx context.Context, options core.Options) (state *core.Core, next int64, err error) {
	state, next, err = s.load(ctx, options)
	if errors.Is(err, checkpoint.ErrUnusable) {
		s.log.Warn("rebuilding the state from the raw topic", "partition", s.partition, "reason", err)
		state = core.New(options)
	} else if err != nil {
		return nil, 0, err
	}
	first, _, err := s.bus.Span(ctx, kafka.Raw, s.partition)
	if err != nil {
		return nil, 0, err
	}
	if next < first {
		s.log.Warn("Kafka has deleted lines of the raw topic, so jobs that began in them are incomplete; "+
			"give it unlimited retention", "partition", s.partition)
		next = first
	}
	s.lastNext = next
	s.lastTime = time.Now()
	return state, next, nil
}

func (s *saver) load(ctx context.Context, options core.Options) (state *core.Core, next int64, err error) {
	saved, err := s.store.Load(ctx)
	if err != nil {
		return nil, 0, err
	}
	state = core.New(options)
	if saved.State == nil {
		return state, saved.Next, nil
	}
	if err := state.Load(s2.NewReader(bytes.NewReader(saved.State))); err != nil {
		return nil, 0, fmt.Errorf("%w: %w", checkpoint.ErrUnusable, err)
	}
	return state, saved.Next, nil
}

func (s *saver) saveIfDue(ctx context.Context, client *kgo.Client, state *core.Core, next int64) {
	lines := next - s.lastNext
	isDueByLines := lines >= max(checkpointLines, int64(state.Jobs()/2))
	isDueByTime := lines > 0 && time.Since(s.lastTime) >= checkpointInterval
	if !isDueByLines && !isDueByTime {
		return
	}
	select {
	case <-s.written:
		s.save(ctx, client, state, next)
	default: // the last one is still on its way
	}
}

// saveAtStop spares the next owner the lines since the last checkpoint, and keeps what snapshots have told.
func (s *saver) saveAtStop(ctx context.Context, client *kgo.Client, state *core.Core, next int64) {
	s.wait()
	if len(state.Logs()) > 0 {
		s.save(ctx, client, state, next)
	}
}

func (s *saver) wait() { <-s.written }

// save packs the state at once, since the worker goes on to change it, and sends it in the background.
func (s *saver) save(ctx context.Context, client *kgo.Client, state *core.Core, next int64) {
	const failure = "no checkpoint was written, so the next start takes longer"
	s.lastNext = next
	s.lastTime = time.Now()
	packed, err := pack(state)
	if err != nil {
		s.log.Warn(failure, "error", err)
		return
	}
	written := make(chan struct{})
	s.written = written
	go func() {
		defer close(written)
		err := s.store.Save(ctx, client, checkpoint.Checkpoint{Next: next, State: packed})
		if err != nil && ctx.Err() == nil {
			s.log.Warn(failure, "error", err)
		}
	}()
}

func pack(state *core.Core) ([]byte, error) {
	var packed bytes.Buffer
	packer := s2.NewWriter(&packed, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	if err := state.Save(packer); err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}
