//go:build faults

package testenv_test

import (
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestPrivateKafkaKeepsItsUsersAndTopicsThroughACrash(t *testing.T) {
	const loginModule = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	kafka := testenv.PrivateKafka(t, testenv.KafkaOptions{
		SecureProtocol: "SASL_PLAINTEXT",
		Properties: []string{
			"sasl.enabled.mechanisms=SCRAM-SHA-512",
			"listener.name.secure.scram-sha-512.sasl.jaas.config=" + loginModule,
		},
		SCRAMUsers: map[string]string{"alice": "secret"},
	})
	connect := func() *kadm.Client {
		login := scram.Auth{User: "alice", Pass: "secret"}.AsSha512Mechanism()
		admin, err := kadm.NewOptClient(kgo.SeedBrokers(kafka.SecureBrokers...), kgo.SASL(login))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(admin.Close)
		return admin
	}
	if _, err := connect().CreateTopic(t.Context(), 1, 1, nil, "kept"); err != nil {
		t.Fatal(err)
	}
	kafka.Kill()
	kafka.Start()
	if topics, err := connect().ListTopics(t.Context()); err != nil || !topics.Has("kept") {
		t.Fatalf("after the crash: topics %v, error %v", topics.Names(), err)
	}
}

func TestPrivateOpenSearchKeepsItsIndicesThroughARestart(t *testing.T) {
	search := testenv.PrivateOpenSearch(t)
	status := func(method string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, search.URL+"/kept", nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	if got := status(http.MethodPut); got != http.StatusOK {
		t.Fatalf("creating an index: status %d", got)
	}
	search.Stop()
	if got := status(http.MethodGet); got != 0 {
		t.Fatalf("a stopped server answered with status %d", got)
	}
	search.Start()
	if got := status(http.MethodGet); got != http.StatusOK {
		t.Fatalf("reading the index: status %d", got)
	}
}
