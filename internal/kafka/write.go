package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// Send produces records and waits until Kafka has them all. It outlasts any
// outage, so an error other than that of ctx is permanent.
func Send(ctx context.Context, client *kgo.Client, records ...*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	// The client does not give up a request that is in flight, even when ctx ends. A stop must not wait for it.
	done := make(chan kgo.ProduceResults, 1)
	go func() { done <- client.ProduceSync(ctx, records...) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case results := <-done:
		return firstFailure(results)
	}
}

func firstFailure(results kgo.ProduceResults) error {
	for _, result := range results {
		if result.Err == nil {
			continue
		}
		err := fmt.Errorf("writing to %s: %w", result.Record.Topic, result.Err)
		if errors.Is(err, kerr.MessageTooLarge) {
			return fmt.Errorf("%w; raise the topic's max.message.bytes to %d", err, MaxMessageBytes)
		}
		return err
	}
	return nil
}

// Notify sends notices to the processor, and waits until Kafka has them.
func (b *Bus) Notify(ctx context.Context, client *kgo.Client, notices ...wire.Notice) error {
	for _, notice := range notices {
		value, err := wire.Encode(notice)
		if err != nil {
			return err
		}
		if err := Send(ctx, client, b.Record(Snapshots, notice.Source, notice.Cluster, value)); err != nil {
			return err
		}
	}
	return nil
}

// stopGrace is how long a stage may go on writing after it is told to stop.
const stopGrace = 3 * time.Second

// WithGrace returns a context that ends a little after ctx, so that a stage can finish its last write.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return graceful, func() {
		stopWatching()
		cancel()
	}
}
