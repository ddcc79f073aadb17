package topics

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// withTopics is a broker on which an operator has made the topics.
func withTopics(t *testing.T, partitions int32, layout string) *kafkatest.Broker {
	b := kafkatest.StartPartitioned(t, partitions)
	if layout != "" {
		b.Write(
			&kgo.Record{Topic: b.Name(kafka.Positions), Key: []byte("a position")},
			&kgo.Record{Topic: b.Name(kafka.Positions), Key: []byte("layout"), Value: []byte(layout)},
		)
	}
	return b
}

// expectInvalid expects every way of connecting to refuse the topics.
func expectInvalid(t *testing.T, b *kafkatest.Broker, cfg config.Kafka, reason string) {
	t.Helper()
	_, checkErr := Check(t.Context(), b.Bus, cfg)
	for _, err := range []error{checkErr, Ensure(t.Context(), b.Bus, cfg), Require(t.Context(), b.Bus, cfg)} {
		testenv.Contains(t, fmt.Sprint(err), reason)
		testenv.Equal(t, "a wrong setting", errors.Is(err, config.ErrInvalid), true)
	}
}

func TestNewTopicsKeepWhatTheyMustAndTheirLayoutIsRecordedOnce(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	for range 2 {
		testenv.Must(t, Ensure(t.Context(), b.Bus, config.Kafka{}))
	}
	testenv.Equal(t, "the bus's partitions", b.Partitions, 6)
	positions := b.ReadAll(kafka.Positions)
	testenv.Equal(t, "records", len(positions), 1)
	testenv.Equal(t, "the layout", string(positions[0].Value), `{"version":1,"body":{"partitions":6}}`)

	var want []State
	for _, topic := range []struct {
		name  kafka.Topic
		keeps string
	}{
		{"raw", "everything"},
		{"events", "30 days"},
		{"jobs", "30 days"},
		{"usage", "latest of each key"},
		{"rejects", "30 days"},
		{"snapshots", "60 minutes"},
		{"queue", "60 minutes"},
		{"positions", "latest of each key"},
		{"checkpoints", "latest of each key"},
	} {
		state := State{Name: b.Name(topic.name), Exists: true, Partitions: 6, Replicas: 1, Keeps: topic.keeps}
		state.MessageBytes = 56 << 20
		want = append(want, state)
	}
	states, err := Inspect(t.Context(), b.Bus, config.Kafka{})
	testenv.Must(t, err)
	testenv.Equal(t, "the topics", states, want)
}

func TestMissingTopicsFollowTheRawOnesPartitionsAndTheNumberOfBrokers(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t, kfake.NumBrokers(4))
	testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Raw), 2, nil))
	testenv.Must(t, Ensure(t.Context(), b.Bus, config.Kafka{}))
	states, err := Check(t.Context(), b.Bus, config.Kafka{})
	testenv.Must(t, err)
	testenv.Equal(t, "partitions", states[1].Partitions, 2)
	testenv.Equal(t, "replicas", states[1].Replicas, 3)
}

func TestTheRawTopicIsCreatedAloneSoThatItsWinnerDecides(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	err := ensure(t.Context(), b.Bus, config.Kafka{Partitions: 2})
	testenv.Contains(t, fmt.Sprint(err), "is being created")
	testenv.Equal(t, "the raw topic's partitions", len(b.Fake.PartitionInfos(b.Name(kafka.Raw))), 2)
	testenv.Equal(t, "the next topic", b.Fake.TopicInfo(b.Name(kafka.Events)), nil)
}

func TestRequireDescribesTopicsButCreatesNone(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	err := Require(t.Context(), b.Bus, config.Kafka{})
	testenv.Contains(t, fmt.Sprint(err), b.Name(kafka.Raw)+" does not exist; check --topic-prefix")

	testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Raw), 2, nil))
	testenv.Must(t, Require(t.Context(), b.Bus, config.Kafka{}))
	testenv.Equal(t, "the bus's partitions", b.Partitions, 2)
	testenv.Equal(t, "the next topic", b.Fake.TopicInfo(b.Name(kafka.Events)), nil)
}

func TestPartitionsThatWouldCutAClusterOffAreRefused(t *testing.T) {
	t.Parallel()
	expectInvalid(t, withTopics(t, 2, ""), config.Kafka{Partitions: 3}, "kafka.partitions is 3, but the topics have 2")

	grown := withTopics(t, 2, `{"version":1,"body":{"partitions":1}}`)
	expectInvalid(t, grown, config.Kafka{}, "the topics began with 1 partitions and now have 2")
	expectInvalid(t, withTopics(t, 1, "garbage"), config.Kafka{}, `the record "layout" of topic`)

	uneven := withTopics(t, 2, "")
	testenv.Must(t, uneven.Fake.DeleteTopic(uneven.Name(kafka.Jobs)))
	testenv.Must(t, uneven.Fake.CreateTopic(uneven.Name(kafka.Jobs), 3, nil))
	expectInvalid(t, uneven, config.Kafka{}, "has 2 partitions and "+uneven.Name(kafka.Jobs)+" has 3")
}

func TestARefusalNamesItsRemedyAtOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		request kmsg.Key
		refusal *kerr.Error
		want    string
	}{
		{kmsg.Metadata, kerr.TopicAuthorizationFailed, "needs the right to Describe the topics"},
		{kmsg.CreateTopics, kerr.TopicAuthorizationFailed, "may not create it; run qstream topology as one who may"},
		{kmsg.CreateTopics, kerr.PolicyViolation, "with kafka.partitions 6 and kafka.replication 1"},
	} {
		b := kafkatest.StartEmpty(t)
		b.Fail(c.request, c.refusal, -1)
		testenv.Contains(t, fmt.Sprint(Ensure(t.Context(), b.Bus, config.Kafka{})), c.want)
	}
}

func TestAStageNeedsNoRightsToThePositions(t *testing.T) {
	t.Parallel()
	b := withTopics(t, 1, `{"version":1,"body":{"partitions":1}}`)
	b.Fail(kmsg.Fetch, kerr.TopicAuthorizationFailed, -1)
	testenv.Must(t, Ensure(t.Context(), b.Bus, config.Kafka{}))
	testenv.Must(t, Require(t.Context(), b.Bus, config.Kafka{}))
}

func TestTopicsThatNeverSettleAreNotReadyAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := untilSettled(t.Context(), func(context.Context) error { return kerr.LeaderNotAvailable })
		testenv.Equal(t, "not ready", errors.Is(err, ErrNotReady), true)
		testenv.Contains(t, fmt.Sprint(err), "after 1m0s", "advertised.listeners", "LEADER_NOT_AVAILABLE")
	})
}
