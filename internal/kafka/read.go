package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// errTopicReplaced means that a topic was deleted under a running stage, whose offsets now mean nothing.
var errTopicReplaced = errors.New("the topic was deleted or made again; restart qstream")

// scanBatch is how many records Scan takes from the client at a time.
const scanBatch = 1000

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

// Scan hands each record of a partition from one offset up to another, exclusive, to visit.
func (b *Bus) Scan(
	ctx context.Context, topic Topic, partition int32, from, to int64, visit func(*kgo.Record) error,
) error {
	if from >= to {
		return nil
	}
	client, err := b.Reader(topic, partition, kgo.NewOffset().At(from))
	if err != nil {
		return err
	}
	defer client.Close()
	for next := from; next < to; {
		records, err := b.Poll(ctx, client, scanBatch)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Offset >= to { // compaction leaves gaps, so the record before it may never come
				return nil
			}
			if err := visit(record); err != nil {
				return err
			}
			next = record.Offset + 1
		}
	}
	return nil
}
