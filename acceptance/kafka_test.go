package acceptance_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// This file reads Kafka with a plain client.

func (s *site) kafka(options ...kgo.Opt) *kgo.Client {
	brokers := strings.Split(s.get("brokers"), ",")
	options = append(options, kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	client, err := kgo.NewClient(options...)
	testenv.Must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) partition(of uint32) uint32 { return crc32.ChecksumIEEE([]byte(s.cluster)) % of }

func (s *site) topic(name string) string { return s.get("topic_prefix") + "." + name }

// ends is the number of messages that a topic has had.
func (s *site) ends(admin *kadm.Client, topic string) (total int64) {
	ends, _ := admin.ListEndOffsets(s.t.Context(), s.topic(topic)) // none, until it exists
	ends.Each(func(end kadm.ListedOffset) { total += max(end.Offset, 0) })
	return total
}

// committed is the number of messages that a group has finished.
func (s *site) committed(admin *kadm.Client, group string) (total int64) {
	offsets, _ := admin.FetchOffsets(s.t.Context(), s.topic(group)) // none, until it exists
	offsets.Each(func(offset kadm.OffsetResponse) { total += max(offset.At, 0) })
	return total
}

func (s *site) awaitMembers(group string, members int) {
	s.t.Helper()
	admin := kadm.NewClient(s.kafka())
	defer admin.Close()
	var state string
	defer func() {
		if s.t.Failed() {
			s.t.Log("the group was last", state)
		}
	}()
	testenv.Eventually(s.t, fmt.Sprint(members, " members in group ", group), func() bool {
		groups, err := admin.DescribeGroups(s.t.Context(), s.topic(group))
		described := groups[s.topic(group)]
		state = fmt.Sprint(described.State, " with ", len(described.Members), " members ", err)
		return len(described.Members) == members && described.State == "Stable"
	})
}

// follow gathers a topic's values, each with a newline.
func (s *site) follow(topic string) *output {
	s.run("topology")
	var values output
	client := s.kafka(kgo.ConsumeTopics(s.topic(topic)))
	go func(ctx context.Context) {
		for ctx.Err() == nil {
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { fmt.Fprintf(&values, "%s\n", r.Value) })
		}
	}(s.t.Context())
	return &values
}
