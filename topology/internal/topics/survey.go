package topics

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
)

// survey is what the brokers said of our topics at one moment.
type survey struct {
	bus     *kafka.Bus
	brokers int
	topics  kadm.TopicDetails
}

func takeSurvey(ctx context.Context, b *kafka.Bus) (*survey, error) {
	// Asking for the operations also bypasses the client's cache.
	metadata, err := b.Admin.Metadata(kadm.WithAuthorizedOps(ctx), names(b)...)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		const problem = "this Kafka user needs the right to Describe the topics %s; see docs/security.md (%w)"
		return nil, fmt.Errorf(problem, b.Name("*"), err)
	}
	if err != nil {
		return nil, fmt.Errorf("describing the topics: %w", err)
	}
	s := &survey{bus: b, brokers: len(metadata.Brokers), topics: kadm.TopicDetails{}}
	for name, topic := range metadata.Topics {
		switch {
		case errors.Is(topic.Err, kerr.UnknownTopicOrPartition): // missing, so left out
		case topic.Err != nil:
			return nil, fmt.Errorf("topic %s: %w", name, topic.Err)
		case topic.ID == kadm.TopicID{}:
			const need = "by which qstream tells it from an earlier topic of that name"
			return nil, config.Invalid("the brokers give topic %s no id, %s; use Kafka 2.8 or later", name, need)
		default:
			s.topics[name] = topic
		}
	}
	return s, nil
}

func (s *survey) has(topic kafka.Topic) bool { return s.topics.Has(s.bus.Name(topic)) }

func (s *survey) missing() (missing []spec) {
	for _, wanted := range specsOf(s.bus) {
		if !s.has(wanted.topic) {
			missing = append(missing, wanted)
		}
	}
	return missing
}

// partitions is the number that the first existing topic has, or 0.
func (s *survey) partitions() (count int, topic string) {
	for _, name := range names(s.bus) {
		if s.topics.Has(name) {
			return len(s.topics[name].Partitions), name
		}
	}
	return 0, ""
}
