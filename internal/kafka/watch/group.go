package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/qstream-hpc/qstream/internal/kafka/secure"
)

// errRebalanced ends a generation: the group is dealing out its partitions again.
var errRebalanced = errors.New("the consumer group is rebalancing")

func groupConfig(o Options, topic string) kafka.ConsumerGroupConfig {
	dialer := &kafka.Dialer{ClientID: clientID, TLS: o.TLS, SASLMechanism: o.SASL, Timeout: 10 * time.Second}
	if o.SASL != nil {
		dialer.DialFunc = secure.LoginDialer(o.TLS)
		dialer.TLS = nil
	}
	return kafka.ConsumerGroupConfig{
		ID:                o.Group,
		Brokers:           o.Brokers,
		Topics:            []string{topic},
		StartOffset:       o.startOffset(),
		Dialer:            dialer,
		HeartbeatInterval: time.Second,
		SessionTimeout:    max(o.SessionTimeout, 10*time.Second),
		JoinGroupBackoff:  time.Second,
	}
}

// readInGroup reads the partitions that a consumer group assigns, from where the group has committed.
func (r reader) readInGroup(ctx context.Context, cfg kafka.ConsumerGroupConfig) error {
	group, err := kafka.NewConsumerGroup(cfg)
	if err != nil {
		return fmt.Errorf("group %s: %w", cfg.ID, err)
	}
	// Close returns no failure to leave. That costs the other members the session timeout, and no message.
	defer group.Close()
	for {
		generation, err := r.nextGeneration(ctx, group, cfg.ID)
		if err != nil {
			return err
		}
		err = r.readGeneration(ctx, generation)
		if !errors.Is(err, errRebalanced) {
			return err
		}
	}
}

func (r reader) nextGeneration(ctx context.Context, group *kafka.ConsumerGroup, id string) (*kafka.Generation, error) {
	var generation *kafka.Generation
	err := r.retry(ctx, "joining group "+id, func() (err error) {
		generation, err = group.Next(ctx)
		if errors.Is(err, kafka.GroupAuthorizationFailed) {
			return lacksRight("group "+id, err)
		}
		return err
	})
	return generation, err
}

// readGeneration reads this member's partitions until the group rebalances.
//
// The group rejoins only when the functions given to Start have returned. Ours returns after the last
// commit, so that a partition's next owner does not repeat what has been visited here.
func (r reader) readGeneration(ctx context.Context, generation *kafka.Generation) error {
	assigned, revoke := context.WithCancel(ctx)
	defer revoke()
	finished := make(chan struct{})
	defer close(finished)
	generation.Start(func(current context.Context) {
		select {
		case <-current.Done():
			revoke()
			<-finished
		case <-finished:
		}
	})
	err := r.read(assigned, generation.Assignments[r.topic], r.committer(generation))
	if err == nil && !r.once { // more members than partitions
		<-assigned.Done()
		err = assigned.Err()
	}
	revoked := assigned.Err() != nil && ctx.Err() == nil
	//nolint:errorlint // only the bare error is ours; anything else came from visit
	if revoked && err == assigned.Err() {
		return errRebalanced
	}
	return err
}

// committer commits each new offset. One that fails is tried again with the next batch, even an empty one.
func (r reader) committer(generation *kafka.Generation) commitFunc {
	committed := map[int]int64{}
	return func(partition int, next int64) {
		if last, ok := committed[partition]; ok && last == next {
			return
		}
		if err := generation.CommitOffsets(map[string]map[int]int64{r.topic: {partition: next}}); err != nil {
			r.log.Warn("the group's place was not saved, so some messages may come again",
				"group", generation.GroupID, "error", err)
			return
		}
		committed[partition] = next
	}
}
