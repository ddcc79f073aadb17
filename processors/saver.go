package processors

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors/internal/checkpoint"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// A checkpoint is due after this many lines, or half as many as there are live jobs. So writing
// checkpoints takes a bounded share of the time, and a restart reads little more than it loads.
const (
	checkpointLines    = 20_000
	checkpointInterval = 5 * time.Minute
)

// saver writes a partition's checkpoints, one at a time, beside the worker.
type saver struct {
	env   stage.Env
	store *checkpoint.Store
	// The last checkpoint was begun at this offset and time. idle is closed when it has been written.
	next int64
	at   time.Time
	idle chan struct{}
}

// restore gives the worker its state, and the offset from which to go on.
func (w *worker) restore(ctx context.Context) (*saver, error) {
	b, partition := w.env.Bus, w.claim.Partition
	store := checkpoint.NewStore(b, partition, core.StateVersion)
	saved, err := store.Load(ctx)
	w.core = core.New(w.env.Config, w.builder, b.Stream, true)
	if err == nil && saved.State != nil {
		if err = w.core.Load(s2.NewReader(bytes.NewReader(saved.State))); err != nil {
			err = fmt.Errorf("%w: %w", checkpoint.ErrUnusable, err)
		}
	}
	if errors.Is(err, checkpoint.ErrUnusable) {
		w.env.Log.Warn("rebuilding the state from the raw topic", "partition", partition, "reason", err)
		w.core, saved = core.New(w.env.Config, w.builder, b.Stream, true), checkpoint.Checkpoint{}
	} else if err != nil {
		return nil, err
	}
	start, _, err := b.Span(ctx, kafka.Raw, partition)
	if err != nil {
		return nil, err
	}
	if saved.Next < start {
		w.env.Log.Warn("Kafka has deleted lines of the raw topic, so jobs that began in them are incomplete; give it unlimited retention", "partition", partition)
	}
	w.next = max(saved.Next, start)
	s := &saver{env: w.env, store: store, next: w.next, at: time.Now(), idle: make(chan struct{})}
	close(s.idle)
	return s, nil
}

func (s *saver) saveIfDue(ctx context.Context, client *kgo.Client, state *core.Core, next int64) {
	lines := next - s.next
	if lines < max(checkpointLines, int64(state.LiveJobs()/2)) && (lines == 0 || time.Since(s.at) < checkpointInterval) {
		return
	}
	select {
	case <-s.idle:
		s.save(ctx, client, state, next)
	default:
	}
}

// saveAtStop spares the next owner the lines since the last checkpoint, and keeps what snapshots have told.
func (s *saver) saveAtStop(ctx context.Context, client *kgo.Client, state *core.Core, next int64) {
	if s.wait(); len(state.Logs()) > 0 {
		s.save(ctx, client, state, next)
	}
}

func (s *saver) wait() { <-s.idle }

func (s *saver) save(ctx context.Context, client *kgo.Client, state *core.Core, next int64) {
	var packed bytes.Buffer
	packer := s2.NewWriter(&packed, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	err := errors.Join(state.Save(packer), packer.Close())
	idle := make(chan struct{})
	s.next, s.at, s.idle = next, time.Now(), idle
	go func() {
		defer close(idle)
		if err == nil {
			err = s.store.Save(ctx, client, checkpoint.Checkpoint{Next: next, State: packed.Bytes()})
		}
		if err != nil && ctx.Err() == nil {
			s.env.Log.Warn("no checkpoint was written, so the next start takes longer", "error", err)
		}
	}()
}
