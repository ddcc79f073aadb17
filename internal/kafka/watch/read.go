package watch

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/config"
)

// Message is one message of a public topic.
type Message struct {
	SchemaVersion int
	JSON          []byte
}

// Read calls visit, on the caller's goroutine, for each message that passes the filters and is no repeat.
// It returns visit's error, or that of ctx, or nil at the end when o.Once is set.
func Read(ctx context.Context, o Options, topic Topic, visit func(Message) error) error {
	if err := o.check(topic); err != nil {
		return err
	}
	o.Log = cmp.Or(o.Log, slog.Default())
	o.TopicPrefix = cmp.Or(o.TopicPrefix, config.Default().TopicPrefix)
	name := o.TopicPrefix + "." + string(topic)
	if err := reach(ctx, o, name); err != nil {
		return err
	}
	r := reader{
		brokers: openBrokers(o, name),
		filter:  newFilter(topic, selection{cluster: o.Cluster, scheduler: o.Scheduler, user: o.User}),
		visit:   visit,
	}
	defer r.close()
	partitions, err := r.partitions(ctx) // also for a group, so that a missing topic is told
	if err != nil {
		return err
	}
	if o.Group != "" {
		return r.readInGroup(ctx, groupConfig(o, name))
	}
	var all []kafka.PartitionAssignment
	for _, partition := range partitions {
		all = append(all, kafka.PartitionAssignment{ID: partition.ID, Offset: o.startOffset()})
	}
	return r.read(ctx, all, func(int, int64) {})
}

type reader struct {
	*brokers
	filter *filter
	visit  func(Message) error
}

// commitFunc is told the offset before which a partition has been visited.
type commitFunc func(partition int, next int64)

// read follows some partitions at once, and visits their messages on the caller's goroutine.
func (r reader) read(ctx context.Context, partitions []kafka.PartitionAssignment, commit commitFunc) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	followers, following := errgroup.WithContext(ctx)
	batches := make(chan batch)
	for _, partition := range partitions {
		followers.Go(func() error { return r.follow(following, partition.ID, partition.Offset, batches) })
	}
	var failure error
	go func() {
		failure = followers.Wait()
		close(batches)
	}()
	for batch := range batches {
		next, err := r.deliver(ctx, batch)
		commit(batch.partition, next)
		if err != nil {
			return err
		}
	}
	if failure != nil && ctx.Err() != nil {
		return ctx.Err() // bare, and not as a request that it cut short has wrapped it
	}
	return failure
}

// deliver returns the offset of the first record that is still to be visited.
func (r reader) deliver(ctx context.Context, batch batch) (next int64, err error) {
	for _, record := range batch.records {
		if err := ctx.Err(); err != nil {
			return record.offset, err
		}
		head, err := readHead(record.value)
		if err != nil {
			r.log.Warn("skipping a message that qstream did not write",
				"topic", r.topic, "partition", batch.partition, "offset", record.offset, "error", err)
			continue
		}
		if !r.filter.passes(head, record.value) {
			continue
		}
		if err := r.visit(Message{SchemaVersion: head.SchemaVersion, JSON: record.value}); err != nil {
			return record.offset, err
		}
	}
	return batch.next, nil
}
