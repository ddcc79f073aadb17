package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// errTopicReplaced means that a topic was deleted under a running stage, whose offsets now mean nothing.
var errTopicReplaced = errors.New("the topic was deleted or made again; restart qstream")

// fetchBytes are compressed, so a few megabytes of lines.
const fetchBytes = 256 << 10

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

// PollFor is Poll for a caller that has other work too. It returns no records if none come in time.
func (b *Bus) PollFor(
	ctx context.Context, patience time.Duration, client *kgo.Client, limit int,
) ([]*kgo.Record, error) {
	polling, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	records, err := b.Poll(polling, client, limit)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ctx.Err()
	}
	return records, err
}

// Tail hands a topic's records to visit, batch by batch, from some time ago until ctx ends or either fails.
func (b *Bus) Tail(ctx context.Context, topic Topic, ago time.Duration, visit func([]*kgo.Record) error) error {
	since := kgo.NewOffset().AfterMilli(time.Now().Add(-ago).UnixMilli())
	client, err := b.Client(kgo.ConsumeTopics(b.Name(topic)), kgo.ConsumeResetOffset(since))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		records, err := b.Poll(ctx, client, 0)
		if err != nil {
			return err
		}
		if err := visit(records); err != nil {
			return err
		}
	}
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
		b.warnOfFetch(failure.Topic, failure.Partition, failure.Err)
	}
	return nil
}

func (b *Bus) warnOfFetch(topic string, partition int32, err error) {
	b.faults.warn("cannot read "+topic+"; retrying until it works", "partition", partition, "error", err)
}
