package topology

import (
	"crypto/rand"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/qstream-hpc/qstream/internal/config"
)

// Embed starts a broker over a scratch folder, and points cfg at it. Nothing outlives stop.
func Embed(cfg *config.Config) (stop func(), err error) {
	dir, err := os.MkdirTemp("", "qstream-broker-")
	if err != nil {
		return nil, fmt.Errorf("the embedded broker needs a scratch folder (TMPDIR says where): %w", err)
	}
	// Anyone on the host can reach a loopback port, and whoever writes to the broker sets priorities.
	login := config.SASL{Mechanism: config.Plain, Username: "qstream", Password: config.Secret(rand.Text())}
	broker, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(dir),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", login.Username, string(login.Password)),
	)
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	cfg.Brokers = broker.ListenAddrs()
	cfg.Kafka = config.Kafka{Partitions: 1, SASL: login}
	return func() {
		broker.Close()
		_ = os.RemoveAll(dir)
	}, nil
}
