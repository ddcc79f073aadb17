package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

// ErrNotReady marks a failure that may pass, such as a partition with no leader.
var ErrNotReady = errors.New("the topics are not ready")

// settleTime is how long the brokers get to agree on new topics.
const settleTime = time.Minute

// Ensure creates the topics that are missing, waits until they can be used, and
// describes them to the bus. Any number of processes may call it at once.
func Ensure(ctx context.Context, b *kafka.Bus, cfg config.Kafka) error {
	attempts, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	var passing error
	err := backoff.Retry(func() error {
		err := ensure(attempts, b, cfg)
		if kafka.Refused(err) || errors.Is(err, config.ErrInvalid) {
			return backoff.Permanent(err)
		}
		if attempts.Err() == nil {
			passing = err
		}
		return err
	}, backoff.WithContext(retry.Backoff(), attempts))
	if err != nil && ctx.Err() == nil && attempts.Err() != nil {
		return fmt.Errorf("%w after %s; check the brokers, and that this host can reach their advertised.listeners: %w", ErrNotReady, settleTime, cmp.Or(passing, err))
	}
	return err
}

// Require describes to the bus the topics that exist, and fails if the raw one does not.
func Require(ctx context.Context, b *kafka.Bus, cfg config.Kafka) error {
	states, err := Check(ctx, b, cfg)
	if err != nil {
		return err
	}
	if raw := b.Name(kafka.Raw); !slices.ContainsFunc(states, func(s State) bool { return s.Name == raw && s.Exists }) {
		return fmt.Errorf("topic %s does not exist; check --topic-prefix, or run qstream topology if nothing has been produced yet", raw)
	}
	return b.Describe(ctx)
}

func ensure(ctx context.Context, b *kafka.Bus, cfg config.Kafka) error {
	c, err := survey(ctx, b)
	if err != nil {
		return err
	}
	if err := c.checkPartitions(cfg); err != nil {
		return err
	}
	if missing := c.missing(); len(missing) > 0 {
		if err := c.create(ctx, cfg, missing); err != nil {
			return err
		}
		return fmt.Errorf("topic %s is being created", b.Name(missing[0].topic))
	}
	if err := b.Describe(ctx); err != nil {
		return err
	}
	// A leader is named before it has opened its log. An answer about offsets shows that it has.
	ends, err := b.Admin.ListEndOffsets(ctx, names(b)...)
	if err := cmp.Or(err, ends.Error()); err != nil {
		return fmt.Errorf("asking the partitions' leaders: %w", err)
	}
	recorded, err := c.checkLayout(ctx)
	if err == nil && !recorded {
		err = c.recordLayout(ctx)
	}
	// Only a producer must have rights to the positions topic, and nothing is written before one starts.
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil
	}
	return err
}

// cluster is what the brokers said of our topics at one moment.
type cluster struct {
	bus     *kafka.Bus
	brokers int
	topics  kadm.TopicDetails
}

func survey(ctx context.Context, b *kafka.Bus) (*cluster, error) {
	// Asking for the operations also bypasses the client's cache.
	metadata, err := b.Admin.Metadata(kadm.WithAuthorizedOps(ctx), names(b)...)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil, fmt.Errorf("this Kafka user needs the right to Describe the topics %s; see docs/security.md (%w)", b.Name("*"), err)
	} else if err != nil {
		return nil, fmt.Errorf("describing the topics: %w", err)
	}
	c := &cluster{bus: b, brokers: len(metadata.Brokers), topics: kadm.TopicDetails{}}
	for name, topic := range metadata.Topics {
		switch {
		case errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
		case topic.Err != nil:
			return nil, fmt.Errorf("topic %s: %w", name, topic.Err)
		case topic.ID == kadm.TopicID{}:
			return nil, config.Invalid("the brokers give topic %s no id, by which qstream tells it from an earlier topic of that name; use Kafka 2.8 or later", name)
		default:
			c.topics[name] = topic
		}
	}
	return c, nil
}

func (c *cluster) missing() (missing []spec) {
	for _, s := range specs {
		if !c.topics.Has(c.bus.Name(s.topic)) {
			missing = append(missing, s)
		}
	}
	return missing
}

// partitions is the number that the first existing topic has, or 0.
func (c *cluster) partitions() (count int, topic string) {
	for _, name := range names(c.bus) {
		if c.topics.Has(name) {
			return len(c.topics[name].Partitions), name
		}
	}
	return 0, ""
}

func (c *cluster) create(ctx context.Context, cfg config.Kafka, missing []spec) error {
	partitions, _ := c.partitions()
	if partitions == 0 {
		// Whoever wins the race for the raw topic decides the number for all.
		partitions, missing = cmp.Or(cfg.Partitions, defaultPartitions), missing[:1]
	}
	replicas := cmp.Or(cfg.Replication, min(c.brokers, mostReplicas))
	for _, s := range missing {
		name := c.bus.Name(s.topic)
		response, err := c.bus.Admin.CreateTopic(ctx, int32(partitions), int16(replicas), s.settings(replicas), name)
		switch {
		case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
		case kafka.Refused(err):
			return fmt.Errorf("topic %s does not exist, and this Kafka user may not create it; run qstream topology as one who may (%w)", name, err)
		case response.Err != nil && !kerr.IsRetriable(response.Err):
			return config.Invalid("creating topic %s with kafka.partitions %d and kafka.replication %d: %s (%w)", name, partitions, replicas, response.ErrMessage, err)
		default:
			return fmt.Errorf("creating topic %s: %w", name, err)
		}
	}
	return nil
}
