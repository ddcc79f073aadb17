package acceptance_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// This file has the fault trial's brokers. Each advertises a relay, so replication is cut and delayed with the clients.

func advertise(address string) []string {
	return []string{"advertised.listeners=PLAINTEXT://" + address}
}

func (tr *trial) startOneBroker() {
	t := tr.direct.t
	address := testenv.FreeAddress(t)
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{Properties: advertise(address)})
	tr.kafkaRelays = []*relay{newRelay(t, address, broker.Brokers[0])}
	tr.direct.set("brokers", address)
}

func (tr *trial) startThreeBrokers() {
	s := tr.direct
	var addresses []string
	var properties [3][]string
	for node := range properties {
		addresses = append(addresses, testenv.FreeAddress(s.t))
		properties[node] = advertise(addresses[node])
	}
	tr.brokers = testenv.PrivateKafkaCluster(s.t, properties)
	for node, broker := range tr.brokers {
		tr.kafkaRelays = append(tr.kafkaRelays, newRelay(s.t, addresses[node], broker.Brokers[0]))
	}
	s.set("brokers", strings.Join(addresses, ","))
	tr.admin = kadm.NewClient(s.kafka())
	s.run("topology")
	tr.awaitThreeCopies()
	tr.checkTwoCopiesAreRequired()
}

func (tr *trial) checkTwoCopiesAreRequired() {
	t := tr.direct.t
	topics, err := tr.admin.ListTopics(t.Context())
	testenv.Must(t, err)
	described, err := tr.admin.DescribeTopicConfigs(t.Context(), topics.Names()...)
	testenv.Must(t, err)
	for _, topic := range described {
		required := slices.ContainsFunc(topic.Configs, func(c kadm.Config) bool {
			return c.Key == "min.insync.replicas" && c.MaybeValue() == "2"
		})
		testenv.Equal(t, topic.Name+" has min.insync.replicas 2", required, true)
	}
}

// awaitPartitions waits until something is true of each partition, those of Kafka's own topics included.
func (tr *trial) awaitPartitions(what string, holds func(kadm.PartitionDetail) bool) {
	t := tr.direct.t
	testenv.Eventually(t, what, func() bool {
		topics, err := tr.admin.ListTopicsWithInternal(t.Context())
		all := err == nil && topics.Error() == nil && topics.Has(tr.direct.topic("raw"))
		topics.EachPartition(func(partition kadm.PartitionDetail) { all = all && holds(partition) })
		return all
	})
}

// awaitThreeCopies comes before a broker is stopped, so that two copies are left, as Kafka's promises require.
func (tr *trial) awaitThreeCopies() {
	tr.awaitPartitions("three replicas in sync", func(p kadm.PartitionDetail) bool { return len(p.ISR) == 3 })
}

func (tr *trial) killBroker(choose func() int32) {
	tr.awaitThreeCopies()
	node := choose()
	tr.cluster.write(500, 0) // so that it dies with writes under way
	tr.brokers[node].Kill()
	tr.bringBack(node)
}

func (tr *trial) restartBroker() {
	tr.awaitThreeCopies()
	node := tr.anyBroker()
	tr.brokers[node].Stop()
	tr.bringBack(node)
}

// bringBack starts a broker once the others have taken over, and gives them work for the meantime.
func (tr *trial) bringBack(node int32) {
	tr.awaitPartitions(fmt.Sprint("leaders other than broker ", node), func(p kadm.PartitionDetail) bool {
		return p.Leader >= 0 && p.Leader != node
	})
	tr.cluster.write(500, 0)
	tr.brokers[node].Start()
}

func (tr *trial) anyKafkaRelay() *relay { return tr.kafkaRelays[tr.random.IntN(len(tr.kafkaRelays))] }

func (tr *trial) anyBroker() int32 { return tr.random.Int32N(int32(len(tr.brokers))) }

func (tr *trial) anyOf(names ...string) string { return names[tr.random.IntN(len(names))] }

// anyLeader leads the fullest partition of a topic, since a cluster's messages may all go to one.
func (tr *trial) anyLeader() (node int32) {
	t := tr.direct.t
	topic := tr.direct.topic(tr.anyOf("raw", "events", "jobs"))
	testenv.Eventually(t, "the leader of "+topic, func() bool {
		ends, err := tr.admin.ListEndOffsets(t.Context(), topic)
		if err != nil || ends.Error() != nil {
			return false
		}
		var fullest kadm.ListedOffset
		ends.Each(func(end kadm.ListedOffset) {
			if end.Offset > fullest.Offset {
				fullest = end
			}
		})
		topics, err := tr.admin.ListTopics(t.Context(), topic)
		partition, found := topics[topic].Partitions[fullest.Partition]
		node = partition.Leader
		return err == nil && found && node >= 0
	})
	return node
}

func (tr *trial) anyCoordinator() (node int32) {
	t := tr.direct.t
	group := tr.direct.topic(tr.anyOf("process", "opensearch"))
	testenv.Eventually(t, "the coordinator of "+group, func() bool {
		coordinator, found := tr.admin.FindGroupCoordinators(t.Context(), group)[group]
		node = coordinator.NodeID
		return found && coordinator.Err == nil
	})
	return node
}
