package topics

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func specOf(topic kafka.Topic) spec {
	return specs[slices.IndexFunc(specs, func(s spec) bool { return s.topic == topic })]
}

func TestOnlyASettingThatWouldLoseDataIsWarnedOf(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		topic      kafka.Topic
		key, value string
		remedy     string
	}{
		{kafka.Raw, "retention.ms", "1000", "retention.ms=-1"},
		{kafka.Raw, "retention.bytes", "1000", "retention.bytes=-1"},
		{kafka.Raw, "retention.ms", "-1", ""},
		{kafka.Raw, "cleanup.policy", "compact", "cleanup.policy=delete"},
		{kafka.Raw, "max.message.bytes", "1000", fmt.Sprint("max.message.bytes=", kafka.MaxMessageBytes)},
		{kafka.Raw, "max.message.bytes", "1000000", ""},
		{kafka.Raw, "min.insync.replicas", "1", "min.insync.replicas=2"},
		{kafka.Raw, "min.insync.replicas", "2", ""},
		{kafka.Events, "retention.ms", "1000", ""},
		{kafka.Jobs, "cleanup.policy", "compact", ""},
		{kafka.Usage, "cleanup.policy", "compact,delete", "cleanup.policy=compact"},
		{kafka.Positions, "max.message.bytes", "1000", ""},
	} {
		wanted := specOf(c.topic)
		actual := settings{"cleanup.policy": *wanted.settings(1)["cleanup.policy"]}
		actual[c.key] = c.value
		var remedy string
		for _, warning := range wanted.warnings("T", 3, actual) {
			testenv.Contains(t, warning.Problem, "topic T has "+c.key+"="+c.value)
			_, setting, _ := strings.Cut(warning.Remedy, "--alter --topic T --add-config ")
			remedy += setting
		}
		testenv.Equal(t, fmt.Sprint(c), remedy, c.remedy)
	}
}

func TestRetentionIsSpelledWithAllItsLimits(t *testing.T) {
	t.Parallel()
	actual := settings{"cleanup.policy": "compact,delete", "retention.ms": "604800000", "retention.bytes": "99"}
	testenv.Equal(t, "kept", actual.keeps(), "latest of each key, 7 days, 99 bytes a partition")
}

func TestOneBrokerMayBeDownWithoutStoppingWrites(t *testing.T) {
	t.Parallel()
	for replicas, want := range map[int]string{1: "1", 2: "1", 3: "2", 5: "2"} {
		testenv.Equal(t, fmt.Sprint(replicas), *specOf(kafka.Raw).settings(replicas)["min.insync.replicas"], want)
	}
}

func TestOneReplicaAmongSeveralBrokersIsWarnedOfUnlessItWasAskedFor(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t, kfake.NumBrokers(2))
	testenv.Must(t, order{b.Bus, specOf(kafka.Raw), 1, 1}.place(t.Context()))
	states, err := Inspect(t.Context(), b.Bus, config.Kafka{})
	testenv.Must(t, err)
	testenv.Contains(t, fmt.Sprint(states[0].Warnings), "has one replica among 2 brokers")
	testenv.Equal(t, "a missing topic", states[1], State{Name: b.Name(kafka.Events), Keeps: "unknown"})

	states, err = Inspect(t.Context(), b.Bus, config.Kafka{Replication: 1})
	testenv.Must(t, err)
	testenv.Equal(t, "warnings", states[0].Warnings, nil)
}

func TestWithoutTheRightToSeeSettingsTheRetentionIsUnknown(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.Fail(kmsg.DescribeConfigs, kerr.TopicAuthorizationFailed, -1)
	states, err := Inspect(t.Context(), b.Bus, config.Kafka{})
	testenv.Must(t, err)
	want := State{Name: b.Name(kafka.Raw), Exists: true, Partitions: 1, Replicas: 1, Keeps: "unknown"}
	testenv.Equal(t, "the raw topic", states[0], want)
}
