package kafka

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// commitInterval gathers a busy worker's commits into one request.
const commitInterval = 100 * time.Millisecond

// Claim is one partition, given to one copy of a stage.
type Claim struct {
	Partition int32
	// Committed is the offset before which the group has finished its work, or 0.
	Committed int64
	// IsSetByHand says that no member made that commit, so that the work before it may not be finished.
	IsSetByHand bool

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

// runClaim runs the member's work on one partition, and commits what it finishes.
func (m *member) runClaim(ctx context.Context, client *kgo.Client, partition int32) error {
	committed, err := m.resumeOffset(ctx, partition)
	if err != nil {
		return err
	}
	claim := &Claim{Partition: partition, Committed: committed.At, advanced: make(chan struct{}, 1)}
	// The client puts the member's id beside each commit, and Kafka's tools put nothing.
	claim.IsSetByHand = committed.At > 0 && committed.Metadata == ""
	commits := committer{
		client:    client,
		faults:    m.bus.faults,
		topic:     m.bus.Name(m.topic),
		claim:     claim,
		committed: committed.At,
	}
	graceful, cancel := WithGrace(ctx)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- m.work(ctx, claim) }()
	return commits.run(graceful, result)
}

// resumeOffset is the group's committed offset, unless that lies beyond the partition's end. Then the
// topic has lost its end, or was made again. Repeating work is safe and skipping it is not, so it gives 0.
func (m *member) resumeOffset(ctx context.Context, partition int32) (kadm.Offset, error) {
	committed, err := m.bus.commitOf(ctx, m.group, m.topic, partition)
	if err != nil {
		return kadm.Offset{}, err
	}
	_, end, err := m.bus.Span(ctx, m.topic, partition)
	if err != nil {
		return kadm.Offset{}, err
	}
	if committed.At > end {
		m.bus.log.Warn("the topic has lost records, or was made again; the group's place in it no longer counts",
			"topic", m.bus.Name(m.topic), "partition", partition, "committed", committed.At, "end", end)
		return kadm.Offset{}, nil
	}
	return committed, nil
}

// committer tells the group how far a claim's work has got.
type committer struct {
	client    *kgo.Client
	faults    *faultLog
	topic     string
	claim     *Claim
	committed int64
}

// run commits until the work has a result, and once more then. It returns that result.
func (c *committer) run(ctx context.Context, result <-chan error) error {
	var due <-chan time.Time // nil while there is nothing to commit
	for {
		select {
		case <-c.claim.advanced:
		case <-due:
			due = nil
			c.flush(ctx)
		case err := <-result:
			c.flush(ctx)
			return err
		}
		if due == nil && c.claim.finished.Load() > c.committed {
			due = time.After(commitInterval)
		}
	}
}

// flush commits what is finished. After a failure that is still to be committed, so run tries again.
func (c *committer) flush(ctx context.Context) {
	next := c.claim.finished.Load()
	if next <= c.committed {
		return
	}
	if err := c.commit(ctx, next); err != nil {
		c.faults.warn("cannot commit what has been read of "+c.topic+", so a restart will repeat that work",
			"partition", c.claim.Partition, "error", err)
		return
	}
	c.committed = next
}

func (c *committer) commit(ctx context.Context, next int64) (err error) {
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
	offsets := map[string]map[int32]kgo.EpochOffset{c.topic: {c.claim.Partition: {Epoch: -1, Offset: next}}}
	c.client.CommitOffsetsSync(ctx, offsets, onDone)
	return err
}
