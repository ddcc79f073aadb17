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

// State is one topic as the brokers have it.
type State struct {
	Name       string
	Exists     bool
	Partitions int
	Replicas   int
	// Keeps describes the retention. It is "unknown" without the right to DescribeConfigs.
	Keeps string
	// MessageBytes is the topic's max.message.bytes, or 0 without that right.
	MessageBytes int64
	Warnings     []Warning
}

// Warning is a setting that would lose data, and the way to mend it.
type Warning struct{ Problem, Remedy string }

// Check is Inspect, and returns an error for topics that Ensure would refuse. It creates and writes nothing.
func Check(ctx context.Context, b *kafka.Bus, cfg config.Kafka) ([]State, error) {
	s, err := checkedSurvey(ctx, b, cfg)
	if err != nil {
		return nil, err
	}
	return s.inspect(ctx, cfg)
}

func checkedSurvey(ctx context.Context, b *kafka.Bus, cfg config.Kafka) (*survey, error) {
	s, err := takeSurvey(ctx, b)
	if err != nil {
		return nil, err
	}
	if err := s.checkPartitions(cfg); err != nil {
		return nil, err
	}
	if !s.has(kafka.Positions) {
		return s, nil
	}
	_, err = s.checkLayout(ctx)
	if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) { // only a producer must have that right
		return nil, err
	}
	return s, nil
}

// Inspect compares each topic's settings with what qstream needs.
func Inspect(ctx context.Context, b *kafka.Bus, cfg config.Kafka) ([]State, error) {
	s, err := takeSurvey(ctx, b)
	if err != nil {
		return nil, err
	}
	return s.inspect(ctx, cfg)
}

func (s *survey) inspect(ctx context.Context, cfg config.Kafka) ([]State, error) {
	described, err := s.bus.Admin.DescribeTopicConfigs(ctx, s.topics.Names()...)
	if err != nil && !kafka.Refused(err) {
		return nil, fmt.Errorf("reading the topics' settings: %w", err)
	}
	var states []State
	for _, wanted := range specsOf(s.bus) {
		states = append(states, s.stateOf(wanted, described))
	}
	s.warnOfReplicas(cfg, states)
	return states, nil
}

func (s *survey) stateOf(wanted spec, described kadm.ResourceConfigs) State {
	name := s.bus.Name(wanted.topic)
	topic, exists := s.topics[name]
	state := State{
		Name:       name,
		Exists:     exists,
		Partitions: len(topic.Partitions),
		Replicas:   fewestReplicas(topic),
		Keeps:      "unknown",
	}
	resource, err := described.On(name, nil)
	if err != nil || resource.Err != nil {
		return state // "unknown" tells of it
	}
	actual := settingsOf(resource)
	state.Keeps = actual.keeps()
	state.MessageBytes, _ = actual.limit("max.message.bytes")
	state.Warnings = wanted.warnings(name, state.Replicas, actual)
	return state
}
