package consumer_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/qstream-hpc/qstream/consumer"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

const envelope = `"schema_version":1,"cluster":"hpc1","scheduler":"pbs","stream":"x"`

type reader[T any] func(context.Context, consumer.Config, func(T) error) error

// readOnce writes some messages to a topic of a new broker, and reads them back.
func readOnce[T any](t *testing.T, read reader[T], topic kafka.Topic, messages ...string) (all []T, err error) {
	b := kafkatest.Start(t)
	b.WriteValues(topic, messages...)
	cfg := consumer.Config{Brokers: b.Config.Brokers, TopicPrefix: b.Config.TopicPrefix, Once: true}
	err = read(t.Context(), cfg, func(message T) error {
		all = append(all, message)
		return nil
	})
	return all, err
}

// readOne writes a message twice, as a restart of the pipeline would.
func readOne[T any](t *testing.T, read reader[T], topic kafka.Topic, fields string) T {
	message := "{" + envelope + "," + fields + "}"
	all, err := readOnce(t, read, topic, message, message)
	testenv.Must(t, err)
	if len(all) != 1 {
		t.Fatalf("%s: got %v, want one message", topic, all)
	}
	return all[0]
}

func TestEachFunctionDecodesItsTopicWithoutRepeats(t *testing.T) {
	t.Parallel()
	event := readOne(t, consumer.Events, kafka.Events, `"job_id":"12.pbs1"`)
	testenv.Equal(t, "the event's job", event.JobID, "12.pbs1")
	run := readOne(t, consumer.Jobs, kafka.Jobs, `"run_id":"r1","site_own":"yes"`)
	testenv.Equal(t, "the run", run.RunID, "r1")
	testenv.Equal(t, "the site's field", run.Fields["site_own"], "yes")
	usage := readOne(t, consumer.Usage, kafka.Usage, `"running":3`)
	testenv.Equal(t, "running jobs", usage.Running, 3)
	reject := readOne(t, consumer.Rejects, kafka.Rejects, `"reason":"torn"`)
	testenv.Equal(t, "the reason", reject.Reason, "torn")
}

func TestAMessageThatCannotBeDecodedEndsTheRead(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		`{"schema_version":2}`:                  "has schema_version 2, and this package reads up to 1; build with",
		`{"schema_version":1,"running":"many"}`: "decoding a message of usage",
	} {
		all, err := readOnce(t, consumer.Usage, kafka.Usage, message)
		testenv.Contains(t, fmt.Sprint(err), want)
		testenv.Equal(t, "messages", len(all), 0)
	}
}

func TestTheHandlersErrorComesBackAsItIsFromTheFirstMessageThatMatches(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Events, "{"+envelope+`,"seq":1,"user":"bob"}`, "{"+envelope+`,"seq":2,"user":"ada"}`)
	cfg := consumer.Config{Brokers: b.Config.Brokers, TopicPrefix: b.Config.TopicPrefix, FromStart: true, User: "ada"}
	err := consumer.Events(t.Context(), cfg, func(event schemas.Event) error {
		testenv.Equal(t, "the user", event.User, "ada")
		return io.ErrShortWrite
	})
	testenv.Equal(t, "the error", err, io.ErrShortWrite)
}

func TestLoadConfigTakesTheConnectionButNoFilter(t *testing.T) {
	file := testenv.Write(t, filepath.Join(t.TempDir(), "qstream.yaml"), `
cluster: hpc1
brokers: [127.0.0.1:9092]
topic_prefix: from-file
kafka:
  tls: true
  sasl: {mechanism: plain, username: ada}
`)
	t.Setenv("QSTREAM_CONFIG", file)
	t.Setenv("QSTREAM_TOPIC_PREFIX", "from-variable")
	t.Setenv("QSTREAM_KAFKA_SASL_PASSWORD", "secret")
	cfg, err := consumer.LoadConfig(t.Context(), "")
	testenv.Must(t, err)
	testenv.Equal(t, "the brokers", cfg.Brokers, []string{"127.0.0.1:9092"})
	testenv.Equal(t, "the prefix", cfg.TopicPrefix, "from-variable")
	testenv.Equal(t, "TLS", cfg.TLS != nil, true)
	testenv.Equal(t, "the mechanism", cfg.SASL.Name(), "PLAIN")
	testenv.Equal(t, "the filters", cfg.Cluster+cfg.Scheduler, "")

	_, err = consumer.LoadConfig(t.Context(), file+".absent")
	testenv.Contains(t, fmt.Sprint(err), "qstream.yaml.absent")
}
