//go:build managed

package acceptance_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// noise does not shrink when it is compressed, below five eighths.
func noise(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(rand.Text())
	}
	return text.String()[:bytes]
}

func (s *site) topicSetting(topic, key string) string {
	described, err := kadm.NewClient(s.kafka()).DescribeTopicConfigs(s.t.Context(), s.topic(topic))
	testenv.Must(s.t, err)
	for _, setting := range described[0].Configs {
		if setting.Key == key {
			return setting.MaybeValue()
		}
	}
	return ""
}

func TestManagedKafka(t *testing.T) {
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{
		Plugin:     testenv.Testdata("managed", "Policy.java"),
		Properties: []string{"create.topic.policy.class.name=Policy", "group.min.session.timeout.ms=10000"},
	})
	on := func(t *testing.T, prefix string) *site {
		return newSite(t).set("brokers", broker.Brokers[0], "topic_prefix", prefix, "kafka_session_timeout", "10s")
	}

	for prefix, limit := range map[string]int{"small": 1 << 20, "large": 8 << 20} {
		t.Run(fmt.Sprint("messages of ", limit, " bytes"), func(t *testing.T) {
			s := on(t, prefix).set("opensearch", testenv.OpenSearch(t))
			for _, day := range []string{"20260824", "20260825"} {
				s.writeLog(day, testenv.Read(t, testenv.Root("examples", "logs", day)))
			}
			testenv.Contains(t, s.run("run", "--once"), " 0 rejects")
			testenv.Must(t, errors.Join(s.checkIndex(), s.checkEvents(), s.checkUsage()))
			testenv.Equal(t, "the limit", s.topicSetting("raw", "max.message.bytes"), fmt.Sprint(limit))
			testenv.Equal(t, "the retention", s.topicSetting("raw", "retention.ms"), "-1")
			testenv.Equal(t, "the policy", s.topicSetting("positions", "cleanup.policy"), "compact")

			// The first is a record that qstream allows. The second fits the raw topic, and not once it is escaped.
			frame := len(ended(900001, "jobname="))
			long := ended(900001, "jobname="+noise(limit-frame-20))
			escaped := ended(900002, "jobname="+strings.Repeat("\x01", limit/4))
			s.writeLog("20261225", long+escaped+ended(900003, "jobname=after"))
			s.run("run", "--once")
			testenv.Contains(t, s.run("watch", "rejects", "--once"),
				"more than the raw topic's max.message.bytes allows",
				"is left out of "+s.topic("events"), "is left out of "+s.topic("jobs"))
			testenv.Equal(t, "runs after them", s.count(term("jobname", "after")), 1)
		})
	}

	t.Run("a session timeout that is refused", func(t *testing.T) {
		s := on(t, "short").set("kafka_session_timeout", "6s")
		s.log("S 1 ada", "E 1 ada")
		const remedy = "kafka.session_timeout is 6s"
		testenv.Contains(t, s.fail(1, "run", "--once"), remedy)
		testenv.Contains(t, s.start("doctor").expect(1), remedy)
		address := testenv.FreeAddress(t)
		s.start("process", "--listen", address).awaitSaying(remedy)
		testenv.Eventually(t, "the reason", func() bool { return strings.Contains(get(address, "/readyz"), remedy) })

		s = s.with("kafka_session_timeout", "10s")
		testenv.Contains(t, s.run("run", "--once"), "1 run")
		s.run("doctor")
	})
}

func TestManagedKafkaWithABrokerDownAtTheFirstStart(t *testing.T) {
	brokers := testenv.PrivateKafkaCluster(t, [3][]string{})
	s := newSite(t).set("brokers", brokers[0].Brokers[0], "topic_prefix", "first", "kafka_partitions", "2")
	admin := kadm.NewClient(s.kafka())
	brokers[2].Stop()
	testenv.Eventually(t, "two brokers", func() bool {
		up, _ := admin.ListBrokers(t.Context())
		return len(up) == 2
	})

	s.log("S 1 ada", "E 1 ada")
	testenv.Contains(t, s.run("run", "--once"), "1 runs, 0 rejects")
	brokers[2].Start()
	testenv.Eventually(t, "three copies of everything", func() bool {
		topics, _ := admin.ListTopics(t.Context())
		whole := len(topics) > 0
		topics.EachPartition(func(p kadm.PartitionDetail) { whole = whole && len(p.ISR) == 3 })
		return whole
	})
	testenv.Equal(t, "copies for a write", s.topicSetting("raw", "min.insync.replicas"), "2")

	// So topics are made if the third broker has never registered.
	weak := s.with("topic_prefix", "weak")
	weak.with("kafka_replication", "2").run("topology")
	const warning = "weak.raw has 2 replicas and not 3"
	testenv.Contains(t, weak.run("doctor"), warning)
	weak.start("process").awaitSaying(warning)
}
