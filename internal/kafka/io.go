package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka/secure"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

// errTopicReplaced means that a topic was deleted under a running stage, whose offsets now mean nothing.
var errTopicReplaced = errors.New("the topic was deleted or made again; restart qstream")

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
		for _, result := range results {
			if errors.Is(result.Err, kerr.MessageTooLarge) {
				return fmt.Errorf("writing to %s: %w; raise the topic's max.message.bytes to %d", result.Record.Topic, result.Err, MaxMessageBytes)
			} else if result.Err != nil {
				return fmt.Errorf("writing to %s: %w", result.Record.Topic, result.Err)
			}
		}
		return nil
	}
}

// Poll waits for up to limit records. The client mends passing faults by itself, so Poll
// logs those and may return no record. An error other than that of ctx is permanent.
func (b *Bus) Poll(ctx context.Context, client *kgo.Client, limit int) ([]*kgo.Record, error) {
	fetches := client.PollRecords(ctx, limit)
	records := fetches.Records()
	if len(records) == 0 && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// The client reports a failure once, also beside the records of other partitions.
	for _, failure := range fetches.Errors() {
		if err := b.checkFailure(failure); err != nil {
			return nil, fmt.Errorf("reading %s: %w", failure.Topic, err)
		}
	}
	return records, nil
}

// checkFailure returns the error of a fetch if it is permanent, and otherwise logs it.
func (b *Bus) checkFailure(failure kgo.FetchError) error {
	var loss *kgo.ErrDataLoss
	switch {
	case errors.Is(failure.Err, kerr.UnknownTopicID):
		return errTopicReplaced
	case Refused(failure.Err), errors.Is(failure.Err, kgo.ErrClientClosed):
		return failure.Err
	case errors.As(failure.Err, &loss):
		b.log.Error("Kafka has lost records that it had acknowledged", "topic", loss.Topic, "partition", loss.Partition,
			"from", loss.ResetTo, "to", loss.ConsumedTo)
	default: // such as a batch that is corrupt on the broker's disk
		b.faults.warn("cannot read "+failure.Topic+"; retrying until it works",
			"partition", failure.Partition, "error", failure.Err)
	}
	return nil
}

// Refused reports whether the brokers turned down our identity or our rights, which waiting does not mend.
func Refused(err error) bool {
	for _, refusal := range []error{
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return loginRefused(err) || secure.TLSRefused(err)
}

// Retry repeats a request to Kafka through an outage.
func (b *Bus) Retry(ctx context.Context, what string, request func() error) error {
	return retry.Forever(ctx, b.log, what, func() error {
		err := request()
		if Refused(err) {
			return retry.Permanent(fmt.Errorf("%s: %w", what, err))
		}
		return err
	})
}

// Span returns the offset of a partition's first record, and the one after its last.
func (b *Bus) Span(ctx context.Context, topic Topic, partition int32) (start, end int64, err error) {
	name := b.Name(topic)
	err = b.Retry(ctx, "asking Kafka for the offsets of "+name, func() error {
		starts, startErr := b.Admin.ListStartOffsets(ctx, name)
		ends, endErr := b.Admin.ListEndOffsets(ctx, name)
		first, _ := starts.Lookup(name, partition)
		last, found := ends.Lookup(name, partition)
		start, end = first.Offset, last.Offset
		if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil || found {
			return err
		}
		return kerr.UnknownTopicOrPartition
	})
	return start, end, err
}

// Scan hands each record of a partition from one offset up to another, exclusive, to visit.
func (b *Bus) Scan(ctx context.Context, topic Topic, partition int32, from, to int64, visit func(*kgo.Record) error) error {
	if from >= to {
		return nil
	}
	client, err := b.Reader(topic, partition, kgo.NewOffset().At(from))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		records, err := b.Poll(ctx, client, 1000)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Offset < to {
				if err := visit(record); err != nil {
					return err
				}
			}
			if record.Offset >= to-1 {
				return nil
			}
		}
	}
}

// OffsetAt returns the offset of a partition's first record from some time on, or else its end.
func (b *Bus) OffsetAt(ctx context.Context, topic Topic, partition int32, since time.Time) (int64, error) {
	// The end is asked for first. The client asks for it last, and so skips a record that comes between its two requests.
	_, offset, err := b.Span(ctx, topic, partition)
	if err != nil {
		return 0, err
	}
	name := b.Name(topic)
	err = b.Retry(ctx, "asking Kafka for the offsets of "+name, func() error {
		offsets, err := b.Admin.ListOffsetsAfterMilli(ctx, since.UnixMilli(), name)
		if found, ok := offsets.Lookup(name, partition); ok && found.Offset >= 0 {
			offset = min(offset, found.Offset)
		}
		return errors.Join(err, offsets.Error())
	})
	return offset, err
}
