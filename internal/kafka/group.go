package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Group is the part of a consumer group's name after the prefix.
type Group string

// The groups in which the copies of a stage share the clusters.
const (
	Processors Group = "process"
	Indexers   Group = "opensearch"
)

const (
	// The least that brokers allow by default. A dead copy's partitions move after this time.
	sessionTimeout = 6 * time.Second
	// stopGrace is how long a stage may go on writing after it is told to stop.
	stopGrace      = 3 * time.Second
	commitInterval = 100 * time.Millisecond
)

// Writers is the group that elects the one qalter sink of a source.
func Writers(source job.Source) Group {
	return Group("qalter." + source.Cluster + "." + source.Scheduler)
}

// GroupName is a group's full name.
func (b *Bus) GroupName(group Group) string { return b.prefix + "." + string(group) }

// Claim is one partition, given to one copy of a stage.
type Claim struct {
	Partition int32
	// Committed is the offset before which the group has finished its work, or 0.
	Committed int64

	finished atomic.Int64
	advanced chan struct{}
}

// Commit records that all work before an offset is finished. It does not wait: if the
// commit fails, that work may be repeated, and nothing worse.
func (c *Claim) Commit(next int64) {
	c.finished.Store(next)
	select {
	case c.advanced <- struct{}{}:
	default:
	}
}

// keepCommitting tells the group of a claim's progress until worked is closed, and once more then.
func (b *Bus) keepCommitting(ctx context.Context, member *kgo.Client, topic string, c *Claim, worked <-chan struct{}) {
	committed := c.Committed
	for last := false; !last; {
		if c.finished.Load() <= committed {
			select {
			case <-c.advanced:
			case <-worked:
			}
		}
		select {
		case <-time.After(commitInterval):
		case <-worked:
			last = true
		}
		next := c.finished.Load()
		if next <= committed {
			continue
		}
		if err := commit(ctx, member, topic, c.Partition, next); err != nil {
			b.faults.warn("cannot commit what has been read of "+topic+", so a restart will repeat that work",
				"partition", c.Partition, "error", err)
			continue
		}
		committed = next
	}
}

func commit(ctx context.Context, member *kgo.Client, topic string, partition int32, next int64) (err error) {
	onDone := func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		switch {
		case failure != nil:
			err = failure
		case len(response.Topics) == 0:
			err = errors.New("the commit was not sent")
		default:
			err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
		}
	}
	offsets := map[string]map[int32]kgo.EpochOffset{topic: {partition: {Epoch: -1, Offset: next}}}
	member.CommitOffsetsSync(ctx, offsets, onDone)
	return err
}

// hold runs work on one partition.
func (b *Bus) hold(ctx context.Context, member *kgo.Client, group Group, topic Topic, partition int32, work func(context.Context, *Claim) error) error {
	committed, err := b.Committed(ctx, group, topic, partition)
	if err != nil {
		return err
	}
	_, end, err := b.Span(ctx, topic, partition)
	if err != nil {
		return err
	}
	if committed > end {
		committed = 0 // the topic has lost its end, or was made again; repeating work is safe and skipping it is not
	}
	claim := &Claim{Partition: partition, Committed: committed, advanced: make(chan struct{}, 1)}
	committing, cancel := WithGrace(ctx)
	defer cancel()
	worked := make(chan struct{})
	go func() {
		defer close(worked)
		err = work(ctx, claim)
	}()
	b.keepCommitting(committing, member, b.Name(topic), claim, worked)
	return err
}

// WithGrace returns a context that ends a little after ctx, so that a stage can finish its last write.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return graceful, func() { stop(); cancel() }
}

// Committed returns the offset before which a group has finished a partition, or 0.
func (b *Bus) Committed(ctx context.Context, group Group, topic Topic, partition int32) (next int64, err error) {
	err = b.Retry(ctx, "asking Kafka how far "+b.GroupName(group)+" has read", func() error {
		offsets, err := b.Admin.FetchOffsets(ctx, b.GroupName(group))
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		offset, _ := offsets.Lookup(b.Name(topic), partition)
		next = max(offset.At, 0)
		return errors.Join(err, offset.Err)
	})
	return next, err
}

// Share joins a group and runs work for each partition of topic that the group gives to this
// process. Work's context ends when the partition moves. Share returns when ctx ends or work fails.
//
// The group only decides who works. Each claim reads with a client of its own,
// so that one cluster's backlog never stands in front of another's news.
func (b *Bus) Share(ctx context.Context, group Group, topic Topic, work func(context.Context, *Claim) error) error {
	instance, release, err := instanceID(b.GroupName(group))
	if err != nil {
		return err
	}
	defer release()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var workers sync.WaitGroup
	var starting sync.Mutex
	stop := func() {}
	assigned := func(_ context.Context, member *kgo.Client, partitions map[string][]int32) {
		starting.Lock()
		defer starting.Unlock()
		claims, cancel := context.WithCancel(ctx)
		stop = cancel
		for _, partition := range partitions[b.Name(topic)] {
			workers.Go(func() {
				if err := b.hold(claims, member, group, topic, partition, work); err != nil && claims.Err() == nil {
					fail(err)
				}
			})
		}
	}
	// The client calls these one at a time, and an eager balancer revokes everything before it assigns.
	revoked := func(context.Context, *kgo.Client, map[string][]int32) {
		stop()
		workers.Wait()
	}
	member, err := b.Client(
		kgo.ConsumerGroup(b.GroupName(group)), kgo.ConsumeTopics(b.Name(topic)), kgo.InstanceID(instance),
		kgo.Balancers(kgo.StickyBalancer()), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(time.Second), kgo.RebalanceTimeout(sessionTimeout+stopGrace),
		kgo.OnPartitionsAssigned(assigned), kgo.OnPartitionsRevoked(revoked), kgo.OnPartitionsLost(revoked),
	)
	if err != nil {
		return err
	}
	member.PauseFetchTopics(b.Name(topic))
	for ctx.Err() == nil {
		member.PollFetches(ctx).EachError(func(_ string, _ int32, err error) {
			if Refused(err) {
				fail(fmt.Errorf("joining group %s: %w", b.GroupName(group), err))
			} else if errors.Is(err, kerr.FencedInstanceID) {
				fail(fmt.Errorf("another copy of qstream joined group %s as %s; give each host a name of its own", b.GroupName(group), instance))
			}
		})
	}
	// The workers' last commits need the member.
	starting.Lock()
	workers.Wait()
	starting.Unlock()
	member.Close()
	workers.Wait()
	b.leave(ctx, group, instance)
	return context.Cause(ctx)
}

// leave spares the other copies the wait for the session to time out, which is all that a failure costs.
func (b *Bus) leave(ctx context.Context, group Group, instance string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = b.Admin.LeaveGroup(ctx, kadm.LeaveGroup(b.GroupName(group)).InstanceIDs(instance))
}

// instanceID names this process by its host and the lowest number that no other copy there holds.
// So a copy that replaces a killed one has its name, and gets its partitions at once.
func instanceID(group string) (id string, release func(), err error) {
	host, err := os.Hostname()
	if err != nil {
		return "", nil, err
	}
	for n := range 1000 {
		// An abstract socket is a lock that needs no folder and dies with its process.
		var lock net.PacketConn
		if lock, err = net.ListenUnixgram("unixgram", &net.UnixAddr{Name: fmt.Sprintf("@qstream.%08x.%d", crc32.ChecksumIEEE([]byte(group)), n)}); err == nil {
			return fmt.Sprintf("%s-%d", host, n), func() { _ = lock.Close() }, nil
		}
	}
	return "", nil, fmt.Errorf("numbering this copy among those on the host: %w", err)
}
