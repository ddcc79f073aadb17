package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Span returns the offset of a partition's first record, and the one after its last.
func (b *Bus) Span(ctx context.Context, topic Topic, partition int32) (start, end int64, err error) {
	start, err = b.listOffset(ctx, topic, partition, b.Admin.ListStartOffsets)
	if err != nil {
		return 0, 0, err
	}
	end, err = b.listOffset(ctx, topic, partition, b.Admin.ListEndOffsets)
	return start, end, err
}

// OffsetAt returns the offset of a partition's first record from some time on, or else its end.
func (b *Bus) OffsetAt(ctx context.Context, topic Topic, partition int32, since time.Time) (int64, error) {
	// The client falls back on the end too, but asks for it last, and so skips a record that comes in between.
	end, err := b.listOffset(ctx, topic, partition, b.Admin.ListEndOffsets)
	if err != nil {
		return 0, err
	}
	listSince := func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return b.Admin.ListOffsetsAfterMilli(ctx, since.UnixMilli(), topics...)
	}
	found, err := b.listOffset(ctx, topic, partition, listSince)
	if err != nil {
		return 0, err
	}
	if found < 0 {
		return end, nil
	}
	return min(found, end), nil
}

// offsetLister is one of the admin client's calls that give an offset for each partition.
type offsetLister func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)

func (b *Bus) listOffset(ctx context.Context, topic Topic, partition int32, list offsetLister) (int64, error) {
	name := b.Name(topic)
	var offset int64
	err := b.Retry(ctx, "asking Kafka for the offsets of "+name, func() error {
		offsets, err := list(ctx, name)
		if err != nil {
			return err
		}
		if err := offsets.Error(); err != nil {
			return err
		}
		listed, found := offsets.Lookup(name, partition)
		if !found {
			return kerr.UnknownTopicOrPartition
		}
		offset = listed.Offset
		return nil
	})
	return offset, err
}

// Committed returns the offset before which a group has finished a partition, or 0.
func (b *Bus) Committed(ctx context.Context, group Group, topic Topic, partition int32) (next int64, err error) {
	commit, err := b.commitOf(ctx, group, topic, partition)
	return commit.At, err
}

func (b *Bus) commitOf(ctx context.Context, group Group, topic Topic, partition int32) (commit kadm.Offset, err error) {
	err = b.Retry(ctx, "asking Kafka how far "+b.GroupName(group)+" has read", func() error {
		offsets, err := b.Admin.FetchOffsets(ctx, b.GroupName(group))
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		offset, _ := offsets.Lookup(b.Name(topic), partition) // without a commit it is 0 or -1
		commit = offset.Offset
		commit.At = max(offset.At, 0)
		return offset.Err
	})
	return commit, err
}
