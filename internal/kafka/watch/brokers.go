package watch

import (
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
)

// brokers asks Kafka about one topic.
type brokers struct {
	topic     string
	client    *kafka.Client
	transport *kafka.Transport
	log       *slog.Logger
	// once is for a read that is to end. It gives up on an outage, and on a topic that is missing.
	once bool
}

func openBrokers(o Options, topic string) *brokers {
	transport := &kafka.Transport{ClientID: clientID, TLS: o.TLS, SASL: o.SASL, MetadataTopics: []string{topic}}
	if o.SASL != nil {
		transport.Dial = secure.LoginDialer(o.TLS)
		transport.TLS = nil
	}
	client := &kafka.Client{Addr: kafka.TCP(o.Brokers...), Transport: transport, Timeout: requestTimeout}
	return &brokers{topic: topic, client: client, transport: transport, log: o.Log, once: o.Once}
}

func (b *brokers) close() { b.transport.CloseIdleConnections() }

// reach returns once the brokers answer.
func reach(ctx context.Context, o Options, topic string) error {
	ping := func(ctx context.Context) error {
		b := openBrokers(o, topic) // anew, since a transport remembers a failure for seconds
		defer b.close()
		_, err := b.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
		return err
	}
	contact := secure.Contact{Brokers: o.Brokers, Log: o.Log, Wait: !o.Once, Ping: ping, LoginRefused: loginRefused}
	return contact.Reach(ctx)
}

func loginRefused(err error) bool {
	return errors.Is(err, kafka.SASLAuthenticationFailed) ||
		errors.Is(err, kafka.UnsupportedSASLMechanism) ||
		errors.Is(err, kafka.IllegalSASLState)
}

// retry repeats a request through an outage, but not after a refusal.
func (b *brokers) retry(ctx context.Context, what string, request func() error) error {
	log := b.log
	if b.once {
		log = slog.New(slog.DiscardHandler) // the outage passes soon, or is returned
	}
	var firstFailure time.Time
	return retry.Forever(ctx, log, what, func() error {
		err := request()
		if err == nil {
			return nil
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		refused := loginRefused(err) || secure.TLSRefused(err) || errors.Is(err, kafka.InconsistentGroupProtocol)
		timedOut := b.once && time.Since(firstFailure) > secure.ContactTimeout
		switch {
		case errors.Is(err, kafka.TopicAuthorizationFailed):
			return lacksRight("topic "+b.topic, err)
		case errors.Is(err, kafka.InvalidSessionTimeout):
			const remedy = "set kafka.session_timeout to one that the brokers allow"
			return retry.Permanent(fmt.Errorf("%s: %s (%w)", what, remedy, err))
		case refused, timedOut:
			return retry.Permanent(fmt.Errorf("%s: %w", what, err))
		}
		return err
	})
}

func lacksRight(resource string, err error) error {
	return retry.Permanent(fmt.Errorf("this Kafka user needs the right to Read %s (%w)", resource, err))
}

func (b *brokers) partitions(ctx context.Context) (partitions []kafka.Partition, err error) {
	err = b.retry(ctx, "looking for topic "+b.topic, func() error {
		metadata, err := b.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{b.topic}})
		if err != nil {
			return err
		}
		topic := metadata.Topics[0]
		if errors.Is(topic.Error, kafka.UnknownTopicOrPartition) {
			return b.missingTopic()
		}
		partitions = topic.Partitions
		return topic.Error
	})
	return partitions, err
}

func (b *brokers) missingTopic() error {
	err := fmt.Errorf("topic %s does not exist; check --topic-prefix, or create it with qstream topology", b.topic)
	if b.once {
		return retry.Permanent(err)
	}
	return err
}

// span returns the offset of a partition's first message, and the one after its last.
func (b *brokers) span(ctx context.Context, partition int) (start, end int64, err error) {
	bothEnds := []kafka.OffsetRequest{kafka.FirstOffsetOf(partition), kafka.LastOffsetOf(partition)}
	request := &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{b.topic: bothEnds}}
	err = b.retry(ctx, "asking for the offsets of "+b.topic, func() error {
		response, err := b.client.ListOffsets(ctx, request)
		if err != nil {
			return err
		}
		if len(response.Topics[b.topic]) == 0 {
			return kafka.UnknownTopicOrPartition
		}
		offsets := response.Topics[b.topic][0]
		start, end = offsets.FirstOffset, offsets.LastOffset
		return offsets.Error
	})
	return start, end, err
}
