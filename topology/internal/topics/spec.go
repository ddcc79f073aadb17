// Package topics creates qstream's Kafka topics, and checks those that exist.
package topics

import (
	"slices"
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka"
)

const (
	// Each partition costs every stage a worker, and only helps when there are more clusters.
	defaultPartitions = 6
	mostReplicas      = 3
	// Kafka's default and every service allow messages of this size.
	usualMessageBytes = 1_000_000

	forever   time.Duration = -1
	publicAge               = 30 * 24 * time.Hour
)

// spec is what a topic needs of Kafka.
type spec struct {
	topic kafka.Topic
	// keep is the retention of a topic that is not compacted.
	keep      time.Duration
	compacted bool
}

// specs begins with the raw topic, whose number of partitions the others follow.
var specs = []spec{
	{topic: kafka.Raw, keep: forever},
	{topic: kafka.Events, keep: publicAge},
	{topic: kafka.Jobs, keep: publicAge},
	{topic: kafka.Usage, compacted: true},
	{topic: kafka.Rejects, keep: publicAge},
	{topic: kafka.Snapshots, keep: time.Hour},
	{topic: kafka.Queue, keep: time.Hour},
	{topic: kafka.Positions, compacted: true},
	{topic: kafka.Checkpoints, compacted: true},
}

// budgetSpecs are only for a site that has budgets. Any other may have no right to create them.
var budgetSpecs = []spec{
	{topic: kafka.Budgets, compacted: true},
	{topic: kafka.Spending, compacted: true},
}

func specsOf(b *kafka.Bus) []spec {
	if b.HasBudgets {
		return slices.Concat(specs, budgetSpecs)
	}
	return specs
}

// needs are the settings without which the topic would lose data. The brokers' defaults may be anything.
func (s spec) needs() map[string]*string {
	if s.compacted {
		return map[string]*string{"cleanup.policy": new("compact")}
	}
	retention := s.keep.Milliseconds()
	if s.keep == forever {
		retention = -1
	}
	return map[string]*string{
		"cleanup.policy":  new("delete"),
		"retention.ms":    decimal(retention),
		"retention.bytes": decimal(-1),
	}
}

// wish is a setting that a managed service may cap, or keep to itself. The best of its values comes first.
type wish struct {
	key    string
	values []int64
}

func (s spec) wishes(replicas int) []wish {
	wishes := []wish{
		{"max.message.bytes", []int64{kafka.MaxMessageBytes, 8 << 20, 4 << 20, 2 << 20, 1 << 20, usualMessageBytes}},
		{"min.insync.replicas", []int64{inSync(replicas)}},
	}
	if s.compacted || s.keep == time.Hour {
		// Kafka neither compacts nor deletes the segment that it is writing, by default a week's worth or 1 GiB.
		wishes = append(wishes,
			wish{"segment.ms", []int64{time.Hour.Milliseconds()}},
			wish{"segment.bytes", []int64{64 << 20}})
	}
	return wishes
}

// inSync lets one broker be down. Two copies are enough.
func inSync(replicas int) int64 { return int64(min(max(replicas-1, 1), 2)) }

// settings are all that the topic needs and wishes for.
func (s spec) settings(replicas int) map[string]*string {
	settings := s.needs()
	for _, wish := range s.wishes(replicas) {
		settings[wish.key] = decimal(wish.values[0])
	}
	return settings
}

func decimal(n int64) *string { return new(strconv.FormatInt(n, 10)) }

func names(b *kafka.Bus) (all []string) {
	for _, s := range specsOf(b) {
		all = append(all, b.Name(s.topic))
	}
	return all
}
