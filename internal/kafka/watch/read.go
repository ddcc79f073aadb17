package watch

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/config"
)

// Message is one message of a public topic.
type Message struct {
	SchemaVersion int
	JSON          []byte
}

type reader struct {
	*brokers
	filter *filter
	visit  func(Message) error
}

// Read calls visit, on the caller's goroutine, for each message that passes the filters and is no repeat.
// It returns visit's error, or that of ctx, or nil at the end when o.Once is set.
func Read(ctx context.Context, o Options, topic Topic, visit func(Message) error) error {
	if len(o.Brokers) == 0 {
		return config.Invalid("no brokers to read from: give --brokers HOST:PORT or QSTREAM_BROKERS; for log files, use qstream convert")
	}
	if topic == Rejects && o.User != "" {
		return config.Invalid("rejects name no user, so they cannot be filtered by one")
	}
	o.Log = cmp.Or(o.Log, slog.Default())
	name := cmp.Or(o.TopicPrefix, config.Default().TopicPrefix) + "." + string(topic)
	if err := reach(ctx, o, name); err != nil {
		return err
	}
	r := reader{openBrokers(o, name), newFilter(o, topic), visit}
	defer r.close()
	partitions, err := r.partitions(ctx)
	if err != nil {
		return err
	}
	from := kafka.LastOffset
	if o.FromStart || o.Once {
		from = kafka.FirstOffset
	}
	if o.Group != "" {
		return r.readInGroup(ctx, from)
	}
	var all []kafka.PartitionAssignment
	for _, id := range partitions {
		all = append(all, kafka.PartitionAssignment{ID: id, Offset: from})
	}
	return r.read(ctx, all, func(int, int64) {})
}

// read follows some partitions, and tells done the offset before which each has been visited.
func (r reader) read(ctx context.Context, partitions []kafka.PartitionAssignment, done func(partition int, next int64)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	followers, following := errgroup.WithContext(ctx)
	batches := make(chan batch)
	for _, partition := range partitions {
		followers.Go(func() error { return r.follow(following, partition.ID, partition.Offset, batches) })
	}
	go func() {
		_ = followers.Wait()
		close(batches)
	}()
	for batch := range batches {
		next, err := r.deliver(ctx, batch)
		done(batch.partition, next)
		if err != nil {
			return err
		}
	}
	if err := followers.Wait(); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (r reader) deliver(ctx context.Context, batch batch) (next int64, err error) {
	for _, record := range batch.records {
		if err := ctx.Err(); err != nil {
			return record.offset, err
		}
		head, err := readHead(record.value)
		if err != nil {
			r.Log.Warn("skipping a message that qstream did not write", "topic", r.topic, "partition", batch.partition, "offset", record.offset, "error", err)
		} else if r.filter.passes(head, record.value) {
			if err := r.visit(Message{head.version, record.value}); err != nil {
				return record.offset, err
			}
		}
	}
	return batch.next, nil
}

func (r reader) readInGroup(ctx context.Context, from int64) error {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: r.Group, Brokers: r.Brokers, Topics: []string{r.topic}, StartOffset: from,
		Dialer:            &kafka.Dialer{ClientID: clientID, TLS: r.TLS, SASLMechanism: r.SASL, Timeout: 10 * time.Second},
		HeartbeatInterval: time.Second, SessionTimeout: 10 * time.Second, JoinGroupBackoff: time.Second,
	})
	if err != nil {
		return fmt.Errorf("group %s: %w", r.Group, err)
	}
	defer group.Close()
	for {
		var generation *kafka.Generation
		if err := r.retry(ctx, "joining group "+r.Group, func() (err error) {
			generation, err = group.Next(ctx)
			return err
		}); err != nil {
			return err
		}
		if moved, err := r.readShare(ctx, generation); !moved {
			return err
		}
	}
}

// readShare reads this member's partitions until the group deals them out again.
func (r reader) readShare(ctx context.Context, generation *kafka.Generation) (moved bool, err error) {
	share, release := context.WithCancel(ctx)
	defer release()
	finished := make(chan struct{})
	defer close(finished)
	generation.Start(func(current context.Context) {
		select {
		case <-current.Done():
			release()
			<-finished // the group waits for this function, and so for our last commit
		case <-finished:
		}
	})
	committed := map[int]int64{}
	err = r.read(share, generation.Assignments[r.topic], func(partition int, next int64) {
		if last, ok := committed[partition]; ok && last == next {
			return
		}
		if err := generation.CommitOffsets(map[string]map[int]int64{r.topic: {partition: next}}); err != nil {
			r.Log.Warn("the group's place was not saved, so some messages may come again", "group", r.Group, "error", err)
			return
		}
		committed[partition] = next
	})
	if err == nil && !r.Once { // more members than partitions
		<-share.Done()
		err = share.Err()
	}
	//nolint:errorlint // only the bare error is ours; anything else came from visit
	return ctx.Err() == nil && share.Err() != nil && err == share.Err(), err
}
