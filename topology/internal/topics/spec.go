// Package topics creates qstream's Kafka topics, and checks those that exist.
package topics

import (
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka"
)

const (
	// Each partition costs every stage a worker, and only helps when there are more clusters.
	defaultPartitions = 6
	mostReplicas      = 3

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

// settings are given in full, because the brokers' defaults may be anything.
func (s spec) settings(replicas int) map[string]*string {
	inSync := min(max(replicas-1, 1), 2) // one broker may be down, and two copies are enough
	settings := map[string]*string{
		"cleanup.policy":      new("delete"),
		"max.message.bytes":   new(strconv.Itoa(kafka.MaxMessageBytes)),
		"min.insync.replicas": new(strconv.Itoa(inSync)),
	}
	switch {
	case s.compacted:
		settings["cleanup.policy"] = new("compact")
	case s.keep == forever:
		settings["retention.ms"] = new("-1")
		settings["retention.bytes"] = new("-1")
	default:
		settings["retention.ms"] = new(strconv.FormatInt(s.keep.Milliseconds(), 10))
		settings["retention.bytes"] = new("-1")
	}
	if s.compacted || s.keep == time.Hour {
		// Kafka neither compacts nor deletes the segment that it is writing, by default a week's worth or 1 GiB.
		settings["segment.ms"] = new(strconv.FormatInt(time.Hour.Milliseconds(), 10))
		settings["segment.bytes"] = new(strconv.Itoa(64 << 20))
	}
	return settings
}

func names(b *kafka.Bus) []string {
	all := make([]string, len(specs))
	for i, s := range specs {
		all[i] = b.Name(s.topic)
	}
	return all
}
