package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	// scanWait is short, because all scans of a bus share one connection to each broker.
	scanWait = 100 * time.Millisecond
	// recordBytes is more than a compressed line takes. By it, a short scan fetches little that it has no use for.
	// Larger records still come, since a broker sends the first batch whatever its size.
	recordBytes = 256
)

// Scan hands each record of a partition from one offset up to another, exclusive, to visit.
//
// It fetches by itself, because a consuming client tells only of records. Compaction can leave a partition's
// last batch without any, and then such a client waits for ever. It would cost several logins, too.
func (b *Bus) Scan(
	ctx context.Context, topic Topic, partition int32, from, to int64, visit func(*kgo.Record) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := scanner{bus: b, topic: b.Name(topic), partition: partition, next: from, to: to}
	batches := make(chan []*kgo.Record) // the next is fetched while one is visited
	var fetchErr error
	go func() {
		defer close(batches)
		fetchErr = s.run(ctx, batches)
	}()
	for records := range batches {
		for _, record := range records {
			if record.Offset >= to {
				return nil
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return fetchErr
}

// scanner is a place in one partition.
type scanner struct {
	bus       *Bus
	topic     string
	partition int32
	next, to  int64

	id kadm.TopicID
	// leader is nil until it has been looked up, and again after a failure.
	leader   *kgo.Broker
	failures int // in a row
}

func (s *scanner) run(ctx context.Context, batches chan<- []*kgo.Record) error {
	for s.next < s.to {
		var records []*kgo.Record
		err := retry.Forever(ctx, quiet, "reading", func() (err error) {
			records, err = s.fetch(ctx)
			return s.judge(ctx, err)
		})
		if err != nil {
			return err
		}
		select {
		case batches <- records:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

var errEndLost = errors.New("the partition has lost records that it had a moment ago")

// judge marks a failure as permanent, or prepares another attempt.
func (s *scanner) judge(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		s.failures = 0
		return err
	}
	if Refused(err) || errors.Is(err, errTopicReplaced) || errors.Is(err, errEndLost) ||
		errors.Is(err, kgo.ErrClientClosed) {
		return retry.Permanent(fmt.Errorf("reading %s: %w", s.topic, err))
	}
	s.leader = nil
	s.failures++
	if s.failures > 1 { // one comes of every leader's move
		s.bus.warnOfFetch(s.topic, s.partition, err)
	}
	return err
}

func (s *scanner) findLeader(ctx context.Context) error {
	topics, err := s.bus.Admin.ListTopics(ctx, s.topic)
	if err != nil {
		return err
	}
	topic := topics[s.topic]
	wasSeen := s.id != kadm.TopicID{}
	isGone := errors.Is(topic.Err, kerr.UnknownTopicOrPartition) || (topic.Err == nil && topic.ID != s.id)
	if wasSeen && isGone {
		return errTopicReplaced
	}
	if topic.Err != nil {
		return topic.Err
	}
	partition, exists := topic.Partitions[s.partition]
	if !exists {
		return kerr.UnknownTopicOrPartition
	}
	if partition.Leader < 0 {
		return kerr.LeaderNotAvailable
	}
	s.id = topic.ID
	s.leader = s.bus.client.Broker(int(partition.Leader))
	return nil
}

// fetch moves past the records that it returns, and past any gap. It may return none.
func (s *scanner) fetch(ctx context.Context) ([]*kgo.Record, error) {
	if s.leader == nil {
		if err := s.findLeader(ctx); err != nil {
			return nil, err
		}
	}
	response, err := s.request().RequestWith(ctx, s.leader)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 { // so a broker enforces a quota
		return nil, nil
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: s.topic, Partition: s.partition, Offset: s.next}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], decompressor, nil)
	if errors.Is(fetched.Err, kerr.OffsetOutOfRange) {
		return nil, s.skipDeleted(ctx)
	}
	if fetched.Err != nil && next == s.next { // behind good batches, the next fetch meets it again
		return nil, fetched.Err
	}
	s.next = next
	return fetched.Records, nil
}

var decompressor = kgo.DefaultDecompressor()

func (s *scanner) request() *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = s.partition
	partition.FetchOffset = s.next
	partition.PartitionMaxBytes = recordBytes * int32(min(s.to-s.next, fetchBytes/recordBytes))
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes = 1
	request.MaxWaitMillis = int32(scanWait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: s.topic, TopicID: s.id, Partitions: []kmsg.FetchRequestTopicPartition{partition}},
	}
	return request
}

// skipDeleted goes on from the partition's first record, if retention has passed the scanner.
func (s *scanner) skipDeleted(ctx context.Context) error {
	starts, err := s.bus.Admin.ListStartOffsets(ctx, s.topic)
	start, found := starts.Lookup(s.topic, s.partition)
	switch {
	case !found:
		return errors.Join(kerr.OffsetOutOfRange, err)
	case start.Err != nil:
		return start.Err
	case start.Offset <= s.next:
		return errEndLost
	}
	s.next = start.Offset
	return nil
}
