package topics

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/config"
)

// fewestReplicas is the number that a topic's weakest partition has.
func fewestReplicas(topic kadm.TopicDetail) (fewest int) {
	for _, partition := range topic.Partitions {
		if fewest == 0 || len(partition.Replicas) < fewest {
			fewest = len(partition.Replicas)
		}
	}
	return fewest
}

// warnOfReplicas gives the first topic with too few replicas one warning for all of them.
// Such topics come of a first start before all brokers had joined, and Kafka never adds to them.
func (s *survey) warnOfReplicas(cfg config.Kafka, states []State) {
	brokers := max(s.brokers, s.bus.Seeds) // one that is down is known only from the configuration
	wanted := cmp.Or(cfg.Replication, min(brokers, mostReplicas))
	var first *State
	var others []string
	for i, state := range states {
		switch {
		case !state.Exists || state.Replicas >= wanted:
		case first == nil:
			first = &states[i]
		default:
			others = append(others, state.Name)
		}
	}
	if first == nil {
		return
	}
	problem := fmt.Sprintf("topic %s has one replica among %d brokers, so one failed disk loses history",
		first.Name, brokers)
	if first.Replicas > 1 {
		problem = fmt.Sprintf("topic %s has %d replicas and not %d, so one broker's failure can leave a single copy",
			first.Name, first.Replicas, wanted)
	}
	if len(others) > 0 {
		problem += "; these have too few as well: " + strings.Join(others, ", ")
	}
	const remedy = "when all brokers are up, give each partition %d replicas with kafka-reassign-partitions.sh " +
		"(see docs/topics.md), or accept this with kafka.replication: %d"
	first.Warnings = append(first.Warnings, Warning{problem, fmt.Sprintf(remedy, wanted, first.Replicas)})
}
