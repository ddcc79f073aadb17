package kafka

import (
	"hash/crc32"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Topic is the part of a topic's name after the prefix.
type Topic string

// The first six topics are public. The others may change between releases.
const (
	Raw         Topic = "raw"
	Events      Topic = "events"
	Jobs        Topic = "jobs"
	Usage       Topic = "usage"
	Rejects     Topic = "rejects"
	Budgets     Topic = "budgets"
	Snapshots   Topic = "snapshots"
	Queue       Topic = "queue"
	Positions   Topic = "positions"
	Checkpoints Topic = "checkpoints"
	Spending    Topic = "spending"
)

// Group is the part of a consumer group's name after the prefix.
type Group string

// The consumer groups in which the copies of a stage divide the clusters among them.
const (
	Processors Group = "process"
	Indexers   Group = "opensearch"
)

// Writers is the group that elects the one qalter sink of a source.
func Writers(source job.Source) Group {
	return Group("qalter." + source.Cluster + "." + source.Scheduler)
}

// Name is a topic's full name.
func (b *Bus) Name(topic Topic) string { return b.prefix + "." + string(topic) }

// GroupName is a group's full name.
func (b *Bus) GroupName(group Group) string { return b.prefix + "." + string(group) }

// Partition holds all of a cluster's messages, in every topic. The formula is part of the stored format.
func (b *Bus) Partition(cluster string) int32 {
	return int32(crc32.ChecksumIEEE([]byte(cluster)) % uint32(b.Partitions))
}
