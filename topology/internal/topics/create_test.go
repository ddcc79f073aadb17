package topics

import (
	"fmt"
	"strconv"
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

// limitSettings refuses topics as a managed service does.
func limitSettings(b *kafkatest.Broker, mostBytes int64) {
	isRefused := func(setting kmsg.CreateTopicsRequestTopicConfig) bool {
		value, _ := strconv.ParseInt(*setting.Value, 10, 64)
		return setting.Name == "min.insync.replicas" || strings.HasPrefix(setting.Name, "segment.") ||
			(setting.Name == "max.message.bytes" && value > mostBytes)
	}
	b.Fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, setting := range topic.Configs {
			if isRefused(setting) {
				response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
				response.Topics = []kmsg.CreateTopicsResponseTopic{
					{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code},
				}
				return response, nil, true
			}
		}
		return nil, nil, false
	})
}

func TestTopicsGetTheLargestMessagesThatAServiceAllows(t *testing.T) {
	t.Parallel()
	for _, limit := range []int64{8 << 20, 1 << 20, 1_000_000} {
		b := kafkatest.StartEmpty(t)
		limitSettings(b, limit)
		testenv.Must(t, Ensure(t.Context(), b.Bus, config.Kafka{}))
		states, err := Inspect(t.Context(), b.Bus, config.Kafka{})
		testenv.Must(t, err)
		testenv.Equal(t, "what raw keeps", states[0].Keeps, "everything")
		for _, state := range states {
			testenv.Equal(t, state.Name, state.MessageBytes, limit)
			testenv.Equal(t, "warnings", state.Warnings, nil)
		}
	}
}

func TestTopicsMadeWhileOneOfThreeBrokersIsAwayAreWarnedOf(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t, kfake.NumBrokers(2))
	testenv.Must(t, Ensure(t.Context(), b.Bus, config.Kafka{}))
	warnings := func() string {
		states, err := Inspect(t.Context(), b.Bus, config.Kafka{})
		testenv.Must(t, err)
		return fmt.Sprint(states[0].Warnings)
	}
	testenv.Equal(t, "with two brokers in all", warnings(), "[]")

	b.Seeds = 3
	testenv.Contains(t, warnings(), "has 2 replicas and not 3", b.Name(kafka.Checkpoints))
	b.Seeds = 1
	_, _, err := b.Fake.AddNode(-1, 0)
	testenv.Must(t, err)
	testenv.Contains(t, warnings(), "has 2 replicas and not 3")
}
