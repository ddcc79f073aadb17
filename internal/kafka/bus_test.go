package kafka_test

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// reach makes first contact with a broker, with some security settings.
func reach(t *testing.T, b *kafkatest.Broker, settings config.Kafka) error {
	cfg := *b.Config
	cfg.Kafka = settings
	bus, err := kafka.Open(t.Context(), &cfg, slog.New(slog.DiscardHandler))
	testenv.Must(t, err)
	defer bus.Close()
	return bus.Reach(t.Context(), cfg.Brokers, false)
}

func TestOpeningNeedsBrokers(t *testing.T) {
	t.Parallel()
	_, err := kafka.Open(t.Context(), config.Default(), slog.New(slog.DiscardHandler))
	testenv.Equal(t, "a wrong setting", errors.Is(err, config.ErrInvalid), true)
	testenv.Contains(t, fmt.Sprint(err), "this command needs Kafka: give --brokers HOST:PORT")
}

func TestTheStreamIsTheRawTopicsID(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Raw), 3, nil))
	testenv.Must(t, b.Describe(t.Context()))
	id := b.Fake.TopicInfo(b.Name(kafka.Raw)).TopicID
	testenv.Equal(t, "the stream", b.Stream, base64.RawURLEncoding.EncodeToString(id[:]))
	testenv.Equal(t, "partitions", b.Partitions, 3)
}

func TestAMissingRawTopicCannotBeDescribed(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	testenv.Contains(t, fmt.Sprint(b.Describe(t.Context())), b.Name(kafka.Raw), "UNKNOWN_TOPIC_OR_PARTITION")
}

func TestAClustersPartitionIsItsCRC32(t *testing.T) {
	t.Parallel()
	b := kafka.Bus{Partitions: 1000}
	// The standard's check value for this text is 0xCBF43926, or 3421780262.
	testenv.Equal(t, "the partition", b.Partition("123456789"), 262)
}

func TestEachMechanismLogsIn(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{config.Plain, config.Scram256, config.Scram512} {
		b := kafkatest.StartEmpty(t, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "ada", "secret"))
		login := config.SASL{Mechanism: mechanism, Username: "ada", Password: "secret"}
		testenv.Must(t, reach(t, b, config.Kafka{SASL: login}))

		b.Fail(kmsg.SASLAuthenticate, kerr.SaslAuthenticationFailed, -1)
		testenv.Contains(t, fmt.Sprint(reach(t, b, config.Kafka{SASL: login})), "refused the login")
	}
}

func TestOnlyATrustedBrokerIsReachedOverTLS(t *testing.T) {
	t.Parallel()
	identity := kafkatest.Identity(t)
	certificate, err := tls.LoadX509KeyPair(string(identity), string(identity))
	testenv.Must(t, err)
	b := kafkatest.StartEmpty(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}}))
	testenv.Must(t, reach(t, b, config.Kafka{TLS: config.TLS{CAFile: identity}}))

	err = reach(t, b, config.Kafka{TLS: config.TLS{CAFile: kafkatest.Identity(t)}})
	testenv.Contains(t, fmt.Sprint(err), "has a certificate that cannot be verified")
	testenv.Equal(t, "a refusal", kafka.Refused(err), true)
}

func TestAnMSKLoginIsSignedForTheBrokerAndTheRegion(t *testing.T) {
	kafkatest.FixAWSCredentials(t)
	request, err := kafka.MSKLogin(t.Context(), "eu-west-1", "127.0.0.1:9098")
	testenv.Must(t, err)
	testenv.Contains(t, string(request), `"host":"127.0.0.1"`, "AKIDTEST/", "/eu-west-1/kafka-cluster/")
}

func TestTheClientSaysOnceWhyItCannotConnect(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	b.Fake.Close()
	client, err := b.Client()
	testenv.Must(t, err)
	defer client.Close()
	for range 2 {
		if client.Ping(t.Context()) == nil {
			t.Fatal("a closed broker answered")
		}
	}
	testenv.Equal(t, "warnings", b.Logged.Count("Kafka client: unable to open connection to broker"), 1)
}
