package acceptance_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// runWithLogins starts run with all stages and the page, on a broker that can count and throttle logins.
func runWithLogins(t *testing.T, prepare func(*kafkatest.Broker)) {
	s := newSite(t).withStandIn("qalter")
	s.set("opensearch", testenv.OpenSearch(t))
	b := kafkatest.StartEmpty(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ada", "secret"))
	s.set("brokers", b.Config.Brokers[0], "kafka_sasl_mechanism", "plain")
	s.set("kafka_sasl_username", "ada", "kafka_sasl_password", "secret")
	prepare(b)

	s.log("S 1 ada", "E 1 ada", "Q 2 ada")
	address := testenv.FreeAddress(t)
	p := s.start("run", "--priority", "--listen", address)
	s.awaitCount(1)
	s.awaitValues(map[string]int{"2": 0})
	testenv.Eventually(t, "the page", func() bool {
		return strings.Contains(get(address, "/state.json"), `"user":"ada"`)
	})
	p.stop()
}

func TestRunMakesFewLogins(t *testing.T) {
	t.Parallel()
	var counted atomic.Int32
	runWithLogins(t, func(b *kafkatest.Broker) {
		b.Fake.ControlKey(int16(kmsg.SASLAuthenticate), func(kmsg.Request) (kmsg.Response, error, bool) {
			b.Fake.KeepControl()
			counted.Add(1)
			return nil, nil, false
		})
	})
	logins := counted.Load()
	t.Log(logins, "logins")
	if logins == 0 || logins > 52 {
		t.Errorf("%d logins", logins)
	}
}

func TestRunOutlastsThrottledLogins(t *testing.T) {
	t.Parallel()
	runWithLogins(t, func(b *kafkatest.Broker) { b.ThrottleLogins(2) })
}
