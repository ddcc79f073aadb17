// Package kafkatest gives a test a broker in its own process, with qstream's topics.
package kafkatest

import (
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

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

	t testing.TB
}

// Start gives every topic one partition. All of it ends with the test.
func Start(t testing.TB) *Broker {
	t.Helper()
	cfg := config.Default()
	cfg.Cluster = "hpc1"
	cfg.TopicPrefix = testenv.Name(t)
	var names []string
	for _, topic := range []kafka.Topic{
		kafka.Raw, kafka.Events, kafka.Jobs, kafka.Usage, kafka.Rejects,
		kafka.Snapshots, kafka.Queue, kafka.Positions, kafka.Checkpoints,
	} {
		names = append(names, cfg.TopicPrefix+"."+string(topic))
	}
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, names...))
	testenv.Must(t, err)
	t.Cleanup(fake.Close)
	cfg.Brokers = fake.ListenAddrs()

	bus, err := kafka.Open(t.Context(), cfg, slog.New(slog.DiscardHandler))
	testenv.Must(t, err)
	t.Cleanup(bus.Close)
	testenv.Must(t, bus.Describe(t.Context()))
	return &Broker{Bus: bus, Fake: fake, Config: cfg, t: t}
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
