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
func Start(t testing.TB) *Broker {
	t.Helper()
	return StartPartitioned(t, 1)
}

// StartPartitioned is Start with some number of partitions.
func StartPartitioned(t testing.TB, partitions int32) *Broker {
	t.Helper()
	b := StartEmpty(t)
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

	logged := &Log{}
	bus, err := kafka.Open(t.Context(), cfg, logged.Logger())
	testenv.Must(t, err)
	t.Cleanup(bus.Close)
	return &Broker{Bus: bus, Fake: fake, Config: cfg, Logged: logged, t: t}
}

// Fail answers the next requests of one kind with an error. A count of -1 fails them all.
func (b *Broker) Fail(request kmsg.Key, err *kerr.Error, count int) *kfake.FaultHandle {
	return b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{request}, Err: err, Count: count})
}

// CorruptNextFetch answers one fetch of partition 0 with a batch whose checksum is wrong.
func (b *Broker) CorruptNextFetch() {
	b.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.FetchRequest).Topics[0]
		batch := kmsg.RecordBatch{Length: 49, Magic: 2, CRC: 1}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark = 1
		partition.RecordBatches = batch.AppendTo(nil)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{
			{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}},
		}
		return response, nil, true
	})
}

// SetCommitted commits an offset of partition 0 for a group that has no members.
func (b *Broker) SetCommitted(group kafka.Group, topic kafka.Topic, next int64) {
	b.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(b.Name(topic), 0, next, -1)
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
