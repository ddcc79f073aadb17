package watch

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	// Compressed, so a few megabytes of messages. A first batch that is larger comes all the same.
	fetchBytes = 256 << 10
	// More than any batch that the pipeline writes.
	largestFetch = 64 << 20
	fetchWait    = 2 * time.Second
)

type record struct {
	offset int64
	value  []byte
}

// batch is some records of one partition, and the offset that follows them.
type batch struct {
	partition int
	records   []record
	next      int64
}

// follow sends a partition's batches, from an offset or kafka.FirstOffset or kafka.LastOffset.
func (b *brokers) follow(ctx context.Context, partition int, offset int64, batches chan<- batch) error {
	start, end, err := b.span(ctx, partition)
	if err != nil {
		return err
	}
	switch offset {
	case kafka.FirstOffset:
		offset = start
	case kafka.LastOffset:
		offset = end
	}
	stop := int64(math.MaxInt64)
	if b.Once {
		stop = end
	}
	var records []record
	for size := int64(fetchBytes); ; {
		// The first batch is empty. It lets a new group record where it began.
		select {
		case batches <- batch{partition, records, offset}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if offset == stop {
			return nil
		}
		response, err := b.fetch(ctx, partition, offset, size)
		if err != nil {
			return err
		}
		if response.Error != nil {
			if start, _, err = b.span(ctx, partition); err != nil {
				return err
			}
			b.Log.Warn("messages expired unread, or the topic was made again; going on from its start", "topic", b.topic, "partition", partition, "wanted", offset, "start", start)
			records, offset = nil, min(start, stop)
			continue
		}
		if records, offset, err = unpack(response.Records, offset, stop); err != nil {
			return err
		}
		// Compaction can leave an empty batch in front of a large one, and Kafka stretches the limit only for the first.
		if size = fetchBytes; len(records) == 0 && offset < response.HighWatermark {
			size = largestFetch
		}
	}
}

// fetch returns a response whose only possible error is that the offset is out of range.
func (b *brokers) fetch(ctx context.Context, partition int, offset, size int64) (response *kafka.FetchResponse, err error) {
	err = b.retry(ctx, "reading "+b.topic, func() error {
		response, err = b.client.Fetch(ctx, &kafka.FetchRequest{Topic: b.topic, Partition: partition, Offset: offset, MinBytes: 1, MaxBytes: size, MaxWait: fetchWait})
		if err != nil || errors.Is(response.Error, kafka.OffsetOutOfRange) {
			return err
		}
		return response.Error
	})
	return response, err
}

// unpack returns the records from one offset up to another. Kafka sends whole batches, which may hold more.
func unpack(reader kafka.RecordReader, from, to int64) (records []record, next int64, err error) {
	for next = from; ; {
		r, err := reader.ReadRecord()
		if errors.Is(err, io.EOF) {
			return records, next, nil
		} else if err != nil {
			return nil, 0, err
		}
		if r.Offset >= to {
			return records, to, nil
		}
		if r.Offset < from {
			continue
		}
		value, err := kafka.ReadAll(r.Value)
		if err != nil {
			return nil, 0, err
		}
		next = r.Offset + 1
		if value != nil { // else a compacted topic's tombstone
			records = append(records, record{r.Offset, value})
		}
	}
}
