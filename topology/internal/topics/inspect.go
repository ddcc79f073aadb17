package topics

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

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
	Keeps    string
	Warnings []Warning
}

// Warning is a setting that would lose data, and the way to mend it.
type Warning struct{ Problem, Remedy string }

// Check is Inspect, and returns an error for topics that Ensure would refuse. It creates and writes nothing.
func Check(ctx context.Context, b *kafka.Bus, cfg config.Kafka) ([]State, error) {
	c, err := survey(ctx, b)
	if err != nil {
		return nil, err
	}
	if err := c.checkPartitions(cfg); err != nil {
		return nil, err
	}
	if c.topics.Has(b.Name(kafka.Positions)) {
		if _, err := c.checkLayout(ctx); err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return nil, err
		}
	}
	return c.inspect(ctx, cfg)
}

// Inspect compares each topic's settings with what qstream needs.
func Inspect(ctx context.Context, b *kafka.Bus, cfg config.Kafka) ([]State, error) {
	c, err := survey(ctx, b)
	if err != nil {
		return nil, err
	}
	return c.inspect(ctx, cfg)
}

func (c *cluster) inspect(ctx context.Context, cfg config.Kafka) ([]State, error) {
	described, err := c.bus.Admin.DescribeTopicConfigs(ctx, c.topics.Names()...)
	if err != nil && !kafka.Refused(err) {
		return nil, fmt.Errorf("reading the topics' settings: %w", err)
	}
	states := make([]State, len(specs))
	for i, s := range specs {
		name := c.bus.Name(s.topic)
		topic, exists := c.topics[name]
		state := State{Name: name, Exists: exists, Partitions: len(topic.Partitions), Replicas: topic.Partitions.NumReplicas(), Keeps: "unknown"}
		if resource, err := described.On(name, nil); err == nil && resource.Err == nil {
			actual := settingsOf(resource)
			state.Keeps, state.Warnings = actual.keeps(), s.warnings(name, actual)
		}
		if s.topic == kafka.Raw && state.Replicas == 1 && c.brokers > 1 && cfg.Replication != 1 {
			state.Warnings = append(state.Warnings, Warning{
				fmt.Sprintf("topic %s has one replica among %d brokers, so one failed disk loses history", name, c.brokers),
				"add replicas with kafka-reassign-partitions.sh, or accept this with kafka.replication: 1",
			})
		}
		states[i] = state
	}
	return states, nil
}

type settings map[string]string

func settingsOf(resource kadm.ResourceConfig) settings {
	all := settings{}
	for _, setting := range resource.Configs {
		all[setting.Key] = setting.MaybeValue()
	}
	return all
}

// limit returns a numeric setting, unless it is absent or -1.
func (s settings) limit(key string) (value int64, limited bool) {
	value, err := strconv.ParseInt(s[key], 10, 64)
	return value, err == nil && value >= 0
}

func (s settings) policy(name string) bool { return strings.Contains(s["cleanup.policy"], name) }

func (s settings) keeps() string {
	var limits []string
	if s.policy("compact") {
		limits = append(limits, "latest of each key")
	}
	if ms, limited := s.limit("retention.ms"); limited && s.policy("delete") {
		limits = append(limits, age(ms))
	}
	if size, limited := s.limit("retention.bytes"); limited && s.policy("delete") {
		limits = append(limits, fmt.Sprintf("%d bytes a partition", size))
	}
	if len(limits) == 0 {
		return "everything"
	}
	return strings.Join(limits, ", ")
}

func age(ms int64) string {
	if day := (24 * time.Hour).Milliseconds(); ms >= 2*day {
		return fmt.Sprintf("%d days", ms/day)
	}
	return fmt.Sprintf("%d minutes", ms/time.Minute.Milliseconds())
}

// warnings leaves alone how long a site keeps the topics that follow from the raw one.
func (s spec) warnings(name string, actual settings) (warnings []Warning) {
	wanted := s.settings(1)
	warn := func(key, harm string) {
		warnings = append(warnings, Warning{
			fmt.Sprintf("topic %s has %s=%s, so %s", name, key, actual[key], harm),
			fmt.Sprintf("kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%s", name, key, *wanted[key]),
		})
	}
	switch {
	case s.compacted && actual.policy("delete"):
		warn("cleanup.policy", "Kafka may delete the latest value of a key")
	case !s.compacted && actual.policy("compact") && s.topic != kafka.Jobs: // a run's key is its own
		warn("cleanup.policy", "Kafka will delete all but each cluster's last message")
	}
	for _, key := range []string{"retention.ms", "retention.bytes"} {
		if _, limited := actual.limit(key); limited && s.keep == forever && actual.policy("delete") {
			warn(key, "Kafka will delete history that replay needs")
		}
	}
	if size, limited := actual.limit("max.message.bytes"); limited && size < kafka.MaxMessageBytes && s.topic != kafka.Positions {
		warn("max.message.bytes", "a very long record would stop the stage that writes it")
	}
	return warnings
}
