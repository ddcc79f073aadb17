// Package topics creates qstream's Kafka topics, and checks those that exist.
package topics

import (
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/bus"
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
	topic bus.Topic
	// keep is the retention of a topic that is not compacted.
	keep      time.Duration
	compacted bool
}

// specs begins with the raw topic, whose number of partitions the others follow.
var specs = []spec{
	{topic: bus.Raw, keep: forever},
	{topic: bus.Events, keep: publicAge},
	{topic: bus.Jobs, keep: publicAge},
	{topic: bus.Usage, compacted: true},
	{topic: bus.Rejects, keep: publicAge},
	{topic: bus.Snapshots, keep: time.Hour},
	{topic: bus.Queue, keep: time.Hour},
	{topic: bus.Positions, compacted: true},
	{topic: bus.Checkpoints, compacted: true},
}

// settings are given in full, because the brokers' defaults may be anything.
func (s spec) settings(replicas int) map[string]*string {
	settings := map[string]*string{
		"cleanup.policy":      new("delete"),
		"max.message.bytes":   new(strconv.Itoa(bus.MaxMessageBytes)),
		"min.insync.replicas": new(strconv.Itoa(min(max(replicas-1, 1), 2))),
	}
	switch {
	case s.compacted:
		settings["cleanup.policy"] = new("compact")
	case s.keep == forever:
		settings["retention.ms"], settings["retention.bytes"] = new("-1"), new("-1")
	default:
		settings["retention.ms"], settings["retention.bytes"] = new(strconv.FormatInt(s.keep.Milliseconds(), 10)), new("-1")
	}
	if s.compacted || s.keep == time.Hour {
		// Kafka neither compacts nor deletes the segment that it is writing, by default a week's worth or 1 GiB.
		settings["segment.ms"] = new(strconv.FormatInt(time.Hour.Milliseconds(), 10))
		settings["segment.bytes"] = new(strconv.Itoa(64 << 20))
	}
	return settings
}

func names(b *bus.Bus) []string {
	all := make([]string, len(specs))
	for i, s := range specs {
		all[i] = b.Name(s.topic)
	}
	return all
}
