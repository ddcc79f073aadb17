package testenv

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// clusterProperties replicate Kafka's own topics, and shorten the waits that follow a fault. With the default session
// a dead broker leads for nine seconds more, and cannot come back any sooner.
const clusterProperties = `offsets.topic.replication.factor=3
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
min.insync.replicas=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
replica.fetch.backoff.ms=100
`

// PrivateKafkaCluster starts three brokers with small heaps as one KRaft cluster, in which each is a controller too.
// A broker's index is its node id, and each has further "key=value" lines of server.properties.
func PrivateKafkaCluster(t testing.TB, properties [3][]string) []*KafkaServer {
	t.Helper()
	const size = len(properties)
	ports := freePorts(t, 2*size)
	clientPorts, controllerPorts := ports[:size], ports[size:]
	var voters []string
	for node, port := range controllerPorts {
		voters = append(voters, fmt.Sprintf("%d@127.0.0.1:%s", node, port))
	}
	id := rand.Text()[:21] + "A" // 16 bytes in base64
	var brokers []*KafkaServer
	for node, port := range clientPorts {
		server := newServer(t, "kafka", "-Xmx512m",
			"KAFKA_PORT="+port,
			"KAFKA_CONTROLLER_PORT="+controllerPorts[node],
			"KAFKA_NODE_ID="+strconv.Itoa(node),
			"KAFKA_VOTERS="+strings.Join(voters, ","),
			"KAFKA_CLUSTER_ID="+id,
			"KAFKA_PROPERTIES="+clusterProperties+strings.Join(properties[node], "\n"),
		)
		brokers = append(brokers, &KafkaServer{Server: server, Brokers: []string{"127.0.0.1:" + port}})
	}
	startTogether(t, brokers)
	return brokers
}

// startTogether is needed because no broker answers before most of the controllers run.
func startTogether(t testing.TB, brokers []*KafkaServer) {
	t.Helper()
	outputs := make([][]byte, len(brokers))
	errs := make([]error, len(brokers))
	var starts sync.WaitGroup
	for node, broker := range brokers {
		starts.Go(func() { outputs[node], errs[node] = broker.script("start").CombinedOutput() })
	}
	starts.Wait()
	for node, broker := range brokers {
		broker.check("start", outputs[node], errs[node])
	}
}
