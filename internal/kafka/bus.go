// Package kafka is the stages' way to Kafka: clients, the names of topics, a cluster's partition,
// reads and writes that outlast an outage, and the consumer groups that divide the work of a stage.
package kafka

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka/secure"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
)

// Bus is a connection to the brokers.
type Bus struct {
	// Admin is for questions about topics and groups.
	Admin *kadm.Client
	// Partitions, which every topic has, and Stream, the raw topic's id, are known after Describe.
	Partitions int32
	Stream     string
	// Seeds is the number of brokers that the configuration names.
	Seeds int
	// HasBudgets says that the topics Budgets and Spending are needed.
	HasBudgets bool
	// Health, if set, is told of a group that cannot be joined, and the join is tried for ever.
	// Without it nobody would learn of a refusal, so that ends JoinGroup.
	Health *health.Registry

	prefix         string
	sessionTimeout time.Duration
	client         *kgo.Client // the one behind Admin
	used           usedPartitions
	options        []kgo.Opt
	log            *slog.Logger
	faults         *faultLog
	limits         sync.Map // of a topic's name to its max.message.bytes
}

// Open prepares clients for the configured brokers. It does not contact them yet.
func Open(ctx context.Context, cfg *config.Config, log *slog.Logger) (*Bus, error) {
	if len(cfg.Brokers) == 0 {
		return nil, config.Invalid("this command needs Kafka: " +
			"give --brokers HOST:PORT, or use qstream run, which can embed a broker")
	}
	security, err := securityOptions(ctx, cfg.Kafka)
	if err != nil {
		return nil, err
	}
	b := &Bus{Seeds: len(cfg.Brokers), prefix: cfg.TopicPrefix, log: log, faults: newFaultLog(log)}
	b.HasBudgets = cfg.Budgets.File != ""
	b.sessionTimeout = cfg.Kafka.SessionTimeout
	b.options = slices.Concat(b.clientOptions(cfg.Brokers), security)
	b.client, err = b.Client(kgo.DisableIdempotentWrite()) // an idempotent write needs a right that a reader lacks
	if err != nil {
		return nil, config.Invalid("brokers: %w", err)
	}
	b.Admin = kadm.NewClient(b.client)
	return b, nil
}

func (b *Bus) clientOptions(brokers []string) []kgo.Opt {
	return []kgo.Opt{
		kgo.WithLogger(b.faults),
		kgo.SeedBrokers(brokers...),
		kgo.ClientID("qstream"),
		kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), // the default would add 10 ms to each hop between a job's end and the qalter
		kgo.ProducerBatchMaxBytesFn(b.limit),
		kgo.UnknownTopicRetries(20),
		kgo.AlwaysRetryEOF(), // a proxy before a broker that is down hangs up at once; Reach has ruled out missing TLS
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(time.Duration(failures)*100*time.Millisecond, time.Second)
		}),
		kgo.FetchMaxPartitionBytes(fetchBytes),
	}
}

// Reach makes first contact with the brokers. With wait it outlasts an outage; without, it gives up in a few seconds.
func (b *Bus) Reach(ctx context.Context, brokers []string, wait bool) error {
	ping := b.client.Ping // it has no retries, which would hide the first cause
	contact := secure.Contact{Brokers: brokers, Log: b.log, Wait: wait, Ping: ping, LoginRefused: loginRefused}
	return contact.Reach(ctx)
}

// Shared is the bus's own client, which saves logins. It is for a rare record whose repeat does no harm.
func (b *Bus) Shared() *kgo.Client { return b.client }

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
	b.Stream = streamOf(raw)
	return nil
}

func streamOf(raw kadm.TopicDetail) string { return base64.RawURLEncoding.EncodeToString(raw.ID[:]) }

// Client returns a new client, which produces to the partition that each record names.
func (b *Bus) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(b.options, options)...)
}

// Reader returns a new client that reads one partition of a topic. It can produce too.
func (b *Bus) Reader(topic Topic, partition int32, from kgo.Offset, options ...kgo.Opt) (*kgo.Client, error) {
	partitions := map[string]map[int32]kgo.Offset{b.Name(topic): {partition: from}}
	return b.Client(append(options, kgo.ConsumePartitions(partitions))...)
}
