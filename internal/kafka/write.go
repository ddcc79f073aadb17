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
	results, err := produce(ctx, client, records)
	for _, result := range results {
		if result.Err != nil {
			return explain(result)
		}
	}
	return err
}

func produce(ctx context.Context, client *kgo.Client, records []*kgo.Record) (kgo.ProduceResults, error) {
	if len(records) == 0 {
		return nil, nil
	}
	// The client does not give up a request that is in flight, even when ctx ends. A stop must not wait for it.
	done := make(chan kgo.ProduceResults, 1)
	go func() { done <- client.ProduceSync(ctx, records...) }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case results := <-done:
		return results, nil
	}
}

func explain(failure kgo.ProduceResult) error {
	err := fmt.Errorf("writing to %s: %w", failure.Record.Topic, failure.Err)
	if errors.Is(err, kerr.UnknownTopicID) {
		return fmt.Errorf("writing to %s: %w", failure.Record.Topic, errTopicReplaced)
	}
	if isTooLarge(err) {
		const remedy = "raise the topic's max.message.bytes to %d or as far as the brokers allow, " +
			"and give this Kafka user the right to DescribeConfigs, so that qstream knows the limit"
		return fmt.Errorf("%w; "+remedy, err, MaxMessageBytes)
	}
	return err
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
