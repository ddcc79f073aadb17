package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

const (
	// MaxMessageBytes fits the longest record even if JSON needs six bytes for each of its own.
	MaxMessageBytes = 7 * accounting.MaxRecordBytes
	// The client takes no lower limit.
	minMessageBytes = 512

	// A topic's limit is for a batch. These are at least what Kafka adds to a lone record, and to each header.
	batchOverhead  = 128
	headerOverhead = 10
)

// SetLimit tells the bus a topic's max.message.bytes. A client keeps the limit that it has first
// written with, so this comes before any stage starts. A topic without one is taken to be as we would make it.
func (b *Bus) SetLimit(name string, bytes int64) {
	b.limits.Store(name, int32(min(max(bytes, minMessageBytes), MaxMessageBytes)))
}

func (b *Bus) limit(name string) int32 {
	if bytes, known := b.limits.Load(name); known {
		return bytes.(int32)
	}
	return MaxMessageBytes
}

// Room is the length of the longest value that a record's topic takes, beside that record's key and headers.
func (b *Bus) Room(record *kgo.Record) int {
	room := int(b.limit(record.Topic)) - batchOverhead - len(record.Key)
	for _, header := range record.Headers {
		room -= headerOverhead + len(header.Key) + len(header.Value)
	}
	return room
}

func (b *Bus) fits(record *kgo.Record) bool { return len(record.Value) <= b.Room(record) }

// SendWhatFits is Send for records that may be too large for their topics. Each of those is given to
// substitute, which returns a small record to take its place, or nil. The order is kept.
//
// Nobody else may write to the same partitions with this client meanwhile. The brokers refuse
// a batch as a whole, so a record would get the blame for another writer's.
func (b *Bus) SendWhatFits(
	ctx context.Context, client *kgo.Client, records []*kgo.Record, substitute func(*kgo.Record) *kgo.Record,
) error {
	// The client would fail such a record too, but send those behind it.
	fitting := make([]*kgo.Record, 0, len(records))
	for _, record := range records {
		if !b.fits(record) {
			record = substitute(record)
		}
		if record != nil {
			fitting = append(fitting, record)
		}
	}
	return sendInHalves(ctx, client, fitting, substitute)
}

// sendInHalves finds the records that the brokers refuse for their size. There are some only
// if a limit has been lowered since the start, or if this user may not read the topic's settings.
func sendInHalves(
	ctx context.Context, client *kgo.Client, records []*kgo.Record, substitute func(*kgo.Record) *kgo.Record,
) error {
	refused, err := sendOrList(ctx, client, records)
	if err != nil || len(refused) == 0 {
		return err
	}
	if len(records) == 1 {
		if smaller := substitute(records[0]); smaller != nil {
			return Send(ctx, client, smaller)
		}
		return nil
	}
	for half := range slices.Chunk(refused, (len(refused)+1)/2) {
		if err := sendInHalves(ctx, client, half, substitute); err != nil {
			return err
		}
	}
	return nil
}

// sendOrList returns, in their order, the records that were in or behind a batch that was too large.
func sendOrList(ctx context.Context, client *kgo.Client, records []*kgo.Record) (refused []*kgo.Record, err error) {
	results, err := produce(ctx, client, records)
	if err != nil || results.FirstErr() == nil {
		return nil, err
	}
	isRefused := map[*kgo.Record]bool{}
	for _, result := range results {
		if isTooLarge(result.Err) {
			isRefused[result.Record] = true
		} else if result.Err != nil {
			return nil, explain(result)
		}
	}
	return slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool { return !isRefused[r] }), nil
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// SendRejects sends what RejectRecord has made. A reject that is still too large is logged in its place.
func (b *Bus) SendRejects(ctx context.Context, client *kgo.Client, rejects []*kgo.Record) error {
	return b.SendWhatFits(ctx, client, rejects, func(reject *kgo.Record) *kgo.Record {
		b.log.Error("a reject is too large for its topic, and is only logged; raise the topic's max.message.bytes",
			"topic", reject.Topic, "reject", fmt.Sprintf("%.1000s", reject.Value))
		return nil
	})
}
