package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/qstream-hpc/qstream/internal/kafka/secure"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	clientID       = "qstream-watch"
	requestTimeout = 30 * time.Second
	// A read that is to end gives up after an outage of this length.
	patience = 12 * time.Second
)

// brokers asks Kafka about one topic.
type brokers struct {
	Options
	topic  string
	client *kafka.Client
	close  func()
}

func openBrokers(o Options, topic string) *brokers {
	transport := &kafka.Transport{ClientID: clientID, TLS: o.TLS, SASL: o.SASL, MetadataTopics: []string{topic}}
	client := &kafka.Client{Addr: kafka.TCP(o.Brokers...), Transport: transport, Timeout: requestTimeout}
	return &brokers{Options: o, topic: topic, client: client, close: transport.CloseIdleConnections}
}

// reach returns once the brokers answer.
func reach(ctx context.Context, o Options, topic string) error {
	return secure.Contact{Brokers: o.Brokers, Log: o.Log, Wait: !o.Once, LoginRefused: loginRefused, Ping: func(ctx context.Context) error {
		b := openBrokers(o, topic) // anew, since a transport remembers a failure for seconds
		defer b.close()
		_, err := b.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
		return err
	}}.Reach(ctx)
}

func loginRefused(err error) bool {
	return errors.Is(err, kafka.SASLAuthenticationFailed) || errors.Is(err, kafka.UnsupportedSASLMechanism) || errors.Is(err, kafka.IllegalSASLState)
}

// retry repeats a request through an outage, but not after a refusal.
func (b *brokers) retry(ctx context.Context, what string, request func() error) error {
	var failing time.Time
	log := b.Log
	if b.Once {
		log = slog.New(slog.DiscardHandler)
	}
	return retry.Forever(ctx, log, what, func() error {
		err := request()
		if failing.IsZero() {
			failing = time.Now()
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, kafka.TopicAuthorizationFailed):
			return retry.Permanent(fmt.Errorf("this Kafka user needs the right to Read topic %s (%w)", b.topic, err))
		case errors.Is(err, kafka.GroupAuthorizationFailed):
			return retry.Permanent(fmt.Errorf("this Kafka user needs the right to Read group %s (%w)", b.Group, err))
		case loginRefused(err), secure.TLSRefused(err), errors.Is(err, kafka.InconsistentGroupProtocol), b.Once && time.Since(failing) > patience:
			return retry.Permanent(fmt.Errorf("%s: %w", what, err))
		}
		return err
	})
}

func (b *brokers) partitions(ctx context.Context) (ids []int, err error) {
	err = b.retry(ctx, "looking for topic "+b.topic, func() error {
		metadata, err := b.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{b.topic}})
		if err != nil {
			return err
		}
		topic := metadata.Topics[0]
		if errors.Is(topic.Error, kafka.UnknownTopicOrPartition) {
			missing := fmt.Errorf("topic %s does not exist; check --topic-prefix, or create it with qstream topology", b.topic)
			if b.Once {
				return retry.Permanent(missing)
			}
			return missing
		}
		ids = nil
		for _, partition := range topic.Partitions {
			ids = append(ids, partition.ID)
		}
		return topic.Error
	})
	return ids, err
}

// span returns the offset of a partition's first message, and the one after its last.
func (b *brokers) span(ctx context.Context, partition int) (start, end int64, err error) {
	err = b.retry(ctx, "asking for the offsets of "+b.topic, func() error {
		response, err := b.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{
			Topics: map[string][]kafka.OffsetRequest{b.topic: {kafka.FirstOffsetOf(partition), kafka.LastOffsetOf(partition)}},
		})
		if err != nil || len(response.Topics[b.topic]) == 0 {
			return cmp.Or[error](err, kafka.UnknownTopicOrPartition)
		}
		offsets := response.Topics[b.topic][0]
		start, end = offsets.FirstOffset, offsets.LastOffset
		return offsets.Error
	})
	return start, end, err
}
