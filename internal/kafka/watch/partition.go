package watch

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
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
//
// It fetches by itself because kafka.Reader would lose messages and errors. If the topic's end falls back
// during a read, a Reader waits for it to grow again, and so skips all that is written until then. Given
// an offset that has expired, it moves on without a word. And it tells of a connection that breaks only
// in a line of text, and retries for ever, where a read that is to end must give up.
func (b *brokers) follow(ctx context.Context, partition int, from int64, batches chan<- batch) error {
	c, err := b.openCursor(ctx, partition, from)
	if err != nil {
		return err
	}
	var records []record // the first batch is empty, which lets a new group commit where it began
	for {
		select {
		case batches <- batch{partition: partition, records: records, next: c.offset}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.offset == c.stop {
			return nil
		}
		records, err = c.advance(ctx)
		if err != nil {
			return err
		}
	}
}

// cursor is a place in one partition.
type cursor struct {
	*brokers
	partition int
	offset    int64
	// stop is the offset at which the read ends.
	stop     int64
	maxBytes int64
}

func (b *brokers) openCursor(ctx context.Context, partition int, from int64) (*cursor, error) {
	start, end, err := b.span(ctx, partition)
	if err != nil {
		return nil, err
	}
	c := &cursor{brokers: b, partition: partition, offset: from, stop: math.MaxInt64, maxBytes: fetchBytes}
	switch from {
	case kafka.FirstOffset:
		c.offset = start
	case kafka.LastOffset:
		c.offset = end
	}
	if b.once {
		c.stop = end
	}
	return c, nil
}

// advance moves past the records that it returns, which may be none.
func (c *cursor) advance(ctx context.Context) ([]record, error) {
	response, err := c.fetch(ctx)
	if err != nil {
		return nil, err
	}
	if errors.Is(response.Error, kafka.OffsetOutOfRange) {
		return nil, c.rewind(ctx)
	}
	records, next, err := unpack(response.Records, c.offset, c.stop)
	if err != nil {
		return nil, err
	}
	if next == c.offset {
		next = min(pastEmptyBatches(response.Records, c.offset), c.stop)
	}
	c.offset = next
	c.maxBytes = fetchBytes
	// Compaction can leave an empty batch in front of a large one, and Kafka stretches the limit only for the first.
	if len(records) == 0 && c.offset < response.HighWatermark {
		c.maxBytes = largestFetch
	}
	return records, nil
}

func (c *cursor) rewind(ctx context.Context) error {
	start, _, err := c.span(ctx, c.partition)
	if err != nil {
		return err
	}
	c.log.Warn("messages expired unread, or the topic was made again; going on from its start",
		"topic", c.topic, "partition", c.partition, "wanted", c.offset, "start", start)
	c.offset = min(start, c.stop)
	return nil
}

// fetch returns a response whose only possible error is that the offset is out of range.
func (c *cursor) fetch(ctx context.Context) (response *kafka.FetchResponse, err error) {
	request := &kafka.FetchRequest{
		Topic:     c.topic,
		Partition: c.partition,
		Offset:    c.offset,
		MinBytes:  1,
		MaxBytes:  c.maxBytes,
		MaxWait:   fetchWait,
	}
	err = c.retry(ctx, "reading "+c.topic, func() error {
		response, err = c.client.Fetch(ctx, request)
		if err != nil {
			return err
		}
		if errors.Is(response.Error, kafka.OffsetOutOfRange) {
			return nil
		}
		return response.Error
	})
	return response, err
}

// unpack returns the records from one offset up to another. Kafka sends whole batches, which may hold more.
func unpack(reader kafka.RecordReader, from, to int64) (records []record, next int64, err error) {
	next = from
	for {
		r, err := reader.ReadRecord()
		if errors.Is(err, io.EOF) {
			return records, next, nil
		}
		if err != nil {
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

// pastEmptyBatches steps over what compaction has left of batches, or a partition that ends in one would never
// be read to its end. The client does not tell where a batch ends, so within the last it goes one offset at a time.
func pastEmptyBatches(reader kafka.RecordReader, offset int64) int64 {
	stream, _ := reader.(*protocol.RecordStream)
	if stream == nil || len(stream.Records) == 0 {
		return offset
	}
	last, hasOffset := stream.Records[len(stream.Records)-1].(interface{ Offset() int64 })
	if !hasOffset {
		return offset
	}
	return max(offset, last.Offset()) + 1
}
