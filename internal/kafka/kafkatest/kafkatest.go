// Package kafkatest gives a test a broker in its own process, with qstream's topics.
package kafkatest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/job"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Broker is a broker of one test, and a bus that is connected to it.
type Broker struct {
	*kafka.Bus
	// Fake lets a test inject faults.
	Fake *kfake.Cluster
	// Config is the default configuration, pointed at this broker.
	Config *config.Config

	// Logged is what the bus has logged.
	Logged *Log

	t testing.TB
}

// Start gives every topic one partition. All of it ends with the test.
func Start(t testing.TB, options ...kfake.Opt) *Broker {
	t.Helper()
	return StartPartitioned(t, 1, options...)
}

// StartPartitioned is Start with some number of partitions.
func StartPartitioned(t testing.TB, partitions int32, options ...kfake.Opt) *Broker {
	t.Helper()
	return StartEmpty(t, options...).withTopics(partitions)
}

// StartWithLogin is Start for a broker that wants a password, which Config has.
func StartWithLogin(t testing.TB) *Broker {
	t.Helper()
	b := StartEmpty(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ada", "secret"))
	b.Config.Kafka.SASL = config.SASL{Mechanism: config.Plain, Username: "ada", Password: "secret"}
	b.Reopen()
	return b.withTopics(1)
}

func (b *Broker) withTopics(partitions int32) *Broker {
	t := b.t
	t.Helper()
	for _, topic := range []kafka.Topic{
		kafka.Raw, kafka.Events, kafka.Jobs, kafka.Usage, kafka.Rejects,
		kafka.Snapshots, kafka.Queue, kafka.Positions, kafka.Checkpoints,
	} {
		testenv.Must(t, b.Fake.CreateTopic(b.Name(topic), partitions, nil))
	}
	testenv.Must(t, b.Describe(t.Context()))
	return b
}

// StartEmpty creates no topic, so its bus is not described yet.
func StartEmpty(t testing.TB, options ...kfake.Opt) *Broker {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	testenv.Must(t, err)
	t.Cleanup(fake.Close)
	cfg := config.Default()
	cfg.Cluster = "hpc1"
	cfg.TopicPrefix = testenv.Name(t)
	cfg.Brokers = fake.ListenAddrs()

	b := &Broker{Fake: fake, Config: cfg, Logged: &Log{}, t: t}
	b.Reopen()
	return b
}

// Reopen makes a new bus from Config, which is not described yet.
func (b *Broker) Reopen() {
	b.t.Helper()
	bus, err := kafka.Open(b.t.Context(), b.Config, b.Logged.Logger())
	testenv.Must(b.t, err)
	b.t.Cleanup(bus.Close)
	b.Bus = bus
}

// Fail answers the next requests of one kind with an error. A count of -1 fails them all.
func (b *Broker) Fail(request kmsg.Key, err *kerr.Error, count int) *kfake.FaultHandle {
	return b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{request}, Err: err, Count: count})
}

// SetCommitted commits an offset of partition 0 as a member would have, for a group that has none now.
func (b *Broker) SetCommitted(group kafka.Group, topic kafka.Topic, next int64) {
	b.t.Helper()
	b.commit(group, topic, next, "a member")
}

// ResetOffset is SetCommitted as Kafka's tools do it.
func (b *Broker) ResetOffset(group kafka.Group, topic kafka.Topic, next int64) {
	b.t.Helper()
	b.commit(group, topic, next, "")
}

func (b *Broker) commit(group kafka.Group, topic kafka.Topic, next int64, metadata string) {
	b.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: b.Name(topic), At: next, LeaderEpoch: -1, Metadata: metadata})
	testenv.Must(b.t, b.Admin.CommitAllOffsets(b.t.Context(), b.GroupName(group), offsets))
}

// WriteValues writes a record for each value, to the partition of the configured cluster.
func (b *Broker) WriteValues(topic kafka.Topic, values ...string) {
	b.t.Helper()
	source := job.Source{Cluster: b.Config.Cluster, Scheduler: b.Config.Scheduler}
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, b.Record(topic, source, source.Cluster, []byte(value)))
	}
	b.Write(records...)
}

// Write returns when the broker has the records.
func (b *Broker) Write(records ...*kgo.Record) {
	b.t.Helper()
	client, err := b.Client()
	testenv.Must(b.t, err)
	defer client.Close()
	testenv.Must(b.t, kafka.Send(b.t.Context(), client, records...))
}

// ReadAll returns what a topic holds now.
func (b *Broker) ReadAll(topic kafka.Topic) (records []*kgo.Record) {
	b.t.Helper()
	start, end, err := b.Span(b.t.Context(), topic, 0)
	testenv.Must(b.t, err)
	err = b.Scan(b.t.Context(), topic, 0, start, end, func(record *kgo.Record) error {
		records = append(records, record)
		return nil
	})
	testenv.Must(b.t, err)
	return records
}
