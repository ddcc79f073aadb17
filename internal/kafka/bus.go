// Package kafka is the stages' way to Kafka: clients, topic names, the partition
// of a cluster, and the sharing of partitions among copies of a stage.
package kafka

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

// Topic is the part of a topic's name after the prefix.
type Topic string

// The first five topics are public. The others may change between releases.
const (
	Raw         Topic = "raw"
	Events      Topic = "events"
	Jobs        Topic = "jobs"
	Usage       Topic = "usage"
	Rejects     Topic = "rejects"
	Snapshots   Topic = "snapshots"
	Queue       Topic = "queue"
	Positions   Topic = "positions"
	Checkpoints Topic = "checkpoints"
)

// MaxMessageBytes fits the longest record even if JSON needs six bytes for each of its own.
const MaxMessageBytes = 7 * accounting.MaxRecordBytes

// Bus is a connection to the brokers.
type Bus struct {
	// Admin is for questions about topics and groups.
	Admin *kadm.Client
	// Partitions, which every topic has, and Stream, the raw topic's id, are known after Describe.
	Partitions int32
	Stream     string

	prefix  string
	options []kgo.Opt
	log     *slog.Logger
	faults  *faultLog
}

// Open prepares clients for the configured brokers. It does not contact them yet.
func Open(ctx context.Context, cfg *config.Config, log *slog.Logger) (*Bus, error) {
	if len(cfg.Brokers) == 0 {
		return nil, config.Invalid("this command needs Kafka: give --brokers HOST:PORT, or use qstream run, which can embed a broker")
	}
	security, err := securityOptions(ctx, cfg.Kafka)
	if err != nil {
		return nil, err
	}
	faults := newFaultLog(log)
	b := &Bus{prefix: cfg.TopicPrefix, log: log, faults: faults, options: append(security,
		kgo.WithLogger(faults),
		kgo.SeedBrokers(cfg.Brokers...),
		kgo.ClientID("qstream"),
		kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), // the default would add 10 ms to each hop between a job's end and the qalter
		kgo.ProducerBatchMaxBytes(MaxMessageBytes),
		kgo.UnknownTopicRetries(20),
		kgo.AlwaysRetryEOF(), // a proxy before a broker that is down hangs up at once; Reach has ruled out missing TLS
		kgo.MetadataMinAge(250*time.Millisecond),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(time.Duration(failures)*100*time.Millisecond, time.Second)
		}),
		kgo.FetchMaxPartitionBytes(256<<10), // compressed, so a few megabytes of lines
	)}
	client, err := b.Client()
	if err != nil {
		return nil, config.Invalid("brokers: %w", err)
	}
	b.Admin = kadm.NewClient(client)
	return b, nil
}

// Close ends the bus's own connection. Clients are closed by those who made them.
func (b *Bus) Close() { b.Admin.Close() }

// Describe learns Partitions and Stream from the raw topic, which must exist.
func (b *Bus) Describe(ctx context.Context) error {
	name := b.Name(Raw)
	topics, err := b.Admin.ListTopics(ctx, name)
	if err == nil {
		err = topics.Error()
	}
	if err != nil {
		return fmt.Errorf("topic %s: %w", name, err)
	}
	raw := topics[name]
	b.Partitions = int32(len(raw.Partitions))
	b.Stream = base64.RawURLEncoding.EncodeToString(raw.ID[:])
	return nil
}

// Client returns a new client, which produces to the partition that each record names.
func (b *Bus) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(b.options, options)...)
}

// Reader returns a new client that reads one partition of a topic. It can produce too.
func (b *Bus) Reader(topic Topic, partition int32, from kgo.Offset, options ...kgo.Opt) (*kgo.Client, error) {
	return b.Client(append(options, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{b.Name(topic): {partition: from}}))...)
}

// Name is a topic's full name.
func (b *Bus) Name(topic Topic) string { return b.prefix + "." + string(topic) }

// Partition holds all of a cluster's messages, in every topic. The formula is part of the stored format.
func (b *Bus) Partition(cluster string) int32 {
	return int32(crc32.ChecksumIEEE([]byte(cluster)) % uint32(b.Partitions))
}

// Record addresses a value to a source's partition of a topic, with the source in its headers.
func (b *Bus) Record(topic Topic, source job.Source, key string, value []byte) *kgo.Record {
	return &kgo.Record{Topic: b.Name(topic), Partition: b.Partition(source.Cluster), Key: []byte(key), Value: value, Headers: sourceHeaders(source)}
}

// RawRecord addresses a line to the raw topic.
func (b *Bus) RawRecord(line *wire.Line) *kgo.Record {
	return &kgo.Record{Topic: b.Name(Raw), Partition: b.Partition(line.Cluster), Key: []byte(line.Cluster), Value: line.Text, Headers: lineHeaders(line)}
}

// RejectRecord addresses a reject to its topic.
func (b *Bus) RejectRecord(reject schemas.Reject) *kgo.Record {
	value, _ := json.Marshal(reject) // strings and integers cannot fail
	return b.Record(Rejects, job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler}, reject.Cluster, value)
}

// Notify sends notices to the processor, and waits until Kafka has them.
func (b *Bus) Notify(ctx context.Context, client *kgo.Client, notices ...wire.Notice) error {
	for _, notice := range notices {
		value, err := wire.Encode(notice)
		if err != nil {
			return err
		}
		if err := Send(ctx, client, b.Record(Snapshots, notice.Source, notice.Cluster, value)); err != nil {
			return err
		}
	}
	return nil
}
