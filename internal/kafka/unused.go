package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

// A first record is most likely just after the start, so the pauses between looks for one grow from there.
const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 2 * time.Second
)

// AwaitUse returns once a claim's partition has ever had a cluster.
//
// Most sites have fewer clusters than partitions. A worker for each of the others would only hold
// connections, and a managed service counts those and limits the rate of logins.
func (b *Bus) AwaitUse(ctx context.Context, claim *Claim) error {
	if claim.Committed > 0 {
		return nil
	}
	began := time.Now()
	pause := shortestPause
	for !b.isUsed(ctx, claim.Partition, pause) {
		pause = min(max(time.Since(began)/5, shortestPause), longestPause)
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return b.checkStream(ctx)
}

// UsedPartitions are those of the raw topic that have ever had a line. The list is never nil.
func (b *Bus) UsedPartitions(ctx context.Context) ([]int32, error) {
	ends, err := b.Admin.ListEndOffsets(ctx, b.Name(Raw))
	used := []int32{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			used = append(used, end.Partition)
		}
	})
	return used, errors.Join(err, ends.Error())
}

// usedPartitions lets all waiting claims of a process share one question to the brokers.
type usedPartitions struct {
	known sync.Map // of a partition's number

	asking sync.Mutex
	asked  time.Time
}

func (b *Bus) isUsed(ctx context.Context, partition int32, maxAge time.Duration) bool {
	// Waiting for the lock could outlast ctx, since the claim that asks may be another stage's.
	if b.used.asking.TryLock() {
		if time.Since(b.used.asked) >= maxAge {
			b.findUsed(ctx)
			b.used.asked = time.Now()
		}
		b.used.asking.Unlock()
	}
	_, used := b.used.known.Load(partition)
	return used
}

// findUsed looks at the topics from which all else follows, and at the jobs topic, which outlives a deleted raw one.
func (b *Bus) findUsed(ctx context.Context) {
	ends, err := b.Admin.ListEndOffsets(ctx, b.Name(Raw), b.Name(Snapshots), b.Name(Jobs))
	if Refused(err) { // the workers find out what they may do
		for partition := range b.Partitions {
			b.used.known.Store(partition, true)
		}
	}
	ends.Each(func(end kadm.ListedOffset) { // in an outage these are fewer, and the lag monitor reports it
		if end.Err == nil && end.Offset > 0 {
			b.used.known.Store(end.Partition, true)
		}
	})
}

// checkStream does for a claim that has waited what a reading client would have done meanwhile.
func (b *Bus) checkStream(ctx context.Context) error {
	name := b.Name(Raw)
	return b.Retry(ctx, "asking Kafka for topic "+name, func() error {
		topics, err := b.Admin.ListTopics(ctx, name)
		if err := errors.Join(err, topics.Error()); err != nil {
			return err
		}
		if streamOf(topics[name]) != b.Stream {
			return retry.Permanent(fmt.Errorf("reading %s: %w", name, errTopicReplaced))
		}
		return nil
	})
}
