package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	heartbeatInterval = time.Second
	leaveTimeout      = time.Second
	mostCopiesOnAHost = 1000
)

var balancer = kgo.StickyBalancer()

var errFenced = errors.New("another copy of qstream joined group")

// JoinGroup runs work for each partition of topic that a consumer group gives to this
// process. Work's context ends when the partition moves. JoinGroup returns when ctx ends or work fails.
//
// The group only decides who works. Each claim reads with a client of its own,
// so that one cluster's backlog never stands in front of another's news.
func (b *Bus) JoinGroup(ctx context.Context, group Group, topic Topic, work func(context.Context, *Claim) error) error {
	instance, lock, err := lockInstanceID(b.GroupName(group))
	if err != nil {
		return err
	}
	defer lock.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	m := &member{bus: b, group: group, topic: topic, instance: instance, work: work, fail: fail}
	report := &joinReport{bus: b, group: group}
	defer report.clear()
	client, err := m.join(ctx, report)
	if err != nil {
		return err
	}
	expulsion := m.awaitExpulsion(ctx, client)
	fail(expulsion)
	m.stopWorkers() // before the client closes, because their last commits need it
	client.Close()
	// A fenced member's instance id is another copy's now, and leaving would throw that copy out.
	if !errors.Is(expulsion, errFenced) {
		m.leave(ctx)
	}
	return context.Cause(ctx)
}

// member is this process's membership of one consumer group.
//
// The balancer is an eager one: it revokes every partition before it assigns any. So there is one set of
// workers at a time. A revocation returns only when they have stopped and committed. If it returned
// sooner, a partition's next owner would begin while the last one still wrote, and from an older offset.
type member struct {
	bus      *Bus
	group    Group
	topic    Topic
	instance string
	work     func(context.Context, *Claim) error
	// fail ends the membership, with the error that JoinGroup returns.
	fail context.CancelCauseFunc

	// mu keeps an assignment from starting workers while JoinGroup waits for the last of them.
	mu            sync.Mutex
	workers       sync.WaitGroup
	cancelWorkers context.CancelFunc
}

// join returns a client that stays in the group, and fetches nothing.
func (m *member) join(ctx context.Context, report *joinReport) (*kgo.Client, error) {
	topic := m.bus.Name(m.topic)
	assigned := func(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
		report.clear()
		m.startWorkers(ctx, client, partitions[topic])
	}
	revoked := func(context.Context, *kgo.Client, map[string][]int32) { m.stopWorkers() }
	client, err := m.bus.Client(
		kgo.ConsumerGroup(m.bus.GroupName(m.group)),
		kgo.ConsumeTopics(topic),
		kgo.InstanceID(m.instance),
		kgo.Balancers(balancer),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(m.bus.sessionTimeout),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.RebalanceTimeout(m.bus.sessionTimeout+stopGrace),
		kgo.OnPartitionsAssigned(assigned),
		kgo.OnPartitionsRevoked(revoked),
		kgo.OnPartitionsLost(revoked),
		kgo.WithHooks(report),
	)
	if err != nil {
		return nil, err
	}
	client.PauseFetchTopics(topic)
	return client, nil
}

func (m *member) startWorkers(ctx context.Context, client *kgo.Client, partitions []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	ctx, m.cancelWorkers = context.WithCancel(ctx)
	for _, partition := range partitions {
		m.workers.Go(func() {
			err := m.runClaim(ctx, client, partition)
			// An error that follows a stop is taken for its effect. If it is more, the next owner meets it again.
			if err != nil && ctx.Err() == nil {
				m.fail(err)
			}
		})
	}
}

func (m *member) stopWorkers() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cancelWorkers != nil {
		m.cancelWorkers()
	}
	m.workers.Wait()
}

// awaitExpulsion returns why the group will not have this member, or nil when ctx ends.
// After any other error the client joins again by itself, and logs the cause.
func (m *member) awaitExpulsion(ctx context.Context, client *kgo.Client) error {
	group := m.bus.GroupName(m.group)
	for ctx.Err() == nil {
		for _, failure := range client.PollFetches(ctx).Errors() {
			switch {
			case Refused(failure.Err), m.bus.Health == nil && m.bus.joinRemedy(failure.Err) != "":
				return m.bus.explainJoin(m.group, failure.Err)
			case errors.Is(failure.Err, kerr.FencedInstanceID):
				return fmt.Errorf("%w %s as %s; give each host a name of its own", errFenced, group, m.instance)
			}
		}
	}
	return nil
}

// leave spares the other copies the wait for the session to time out.
// A client with an instance id does not leave when it closes.
func (m *member) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	group := m.bus.GroupName(m.group)
	responses, err := m.bus.Admin.LeaveGroup(ctx, kadm.LeaveGroup(group).InstanceIDs(m.instance))
	if err == nil {
		err = responses.Error()
	}
	neverJoined := errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.GroupIDNotFound) || Refused(err)
	if err != nil && !neverJoined {
		m.bus.log.Warn("cannot leave the consumer group, so other copies take over only after a timeout",
			"group", group, "timeout", m.bus.sessionTimeout, "error", err)
	}
}

// lockInstanceID names this process by its host and the lowest number that no other copy there holds.
// So a copy that replaces a killed one has its name, and gets its partitions at once.
func lockInstanceID(group string) (id string, lock io.Closer, err error) {
	host, err := os.Hostname()
	if err != nil {
		return "", nil, err
	}
	for n := range mostCopiesOnAHost {
		// An abstract socket is a lock that needs no folder and dies with its process.
		name := fmt.Sprintf("@qstream.%08x.%d", crc32.ChecksumIEEE([]byte(group)), n)
		lock, err = net.ListenUnixgram("unixgram", &net.UnixAddr{Name: name})
		if err == nil {
			return fmt.Sprintf("%s-%d", host, n), lock, nil
		}
	}
	return "", nil, fmt.Errorf("numbering this copy among those on the host: %w", err)
}
