package kafka

import (
	"context"
	"errors"
	"net"
	"strconv"

	kafkago "github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
)

func securityOptions(ctx context.Context, cfg config.Kafka) (options []kgo.Opt, err error) {
	encryption, err := secure.KafkaTLS(cfg)
	if err != nil {
		return nil, err
	}
	if encryption != nil {
		options = append(options, kgo.DialTLSConfig(encryption))
	}
	password, err := cfg.SASL.ReadPassword()
	if err != nil {
		return nil, err
	}
	switch user := cfg.SASL.Username; cfg.SASL.Mechanism {
	case config.Plain:
		options = append(options, kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()))
	case config.Scram256:
		options = append(options, kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism()))
	case config.Scram512:
		options = append(options, kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()))
	case config.MSKIAM:
		signer, err := secure.MSK(ctx, cfg.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mskLogin{signer}))
	}
	return options, nil
}

// mskLogin lends kafka-go's MSK signer to franz-go, whose own cannot be told the region.
type mskLogin struct{ kafkago.Mechanism }

func (m mskLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	number, err := strconv.Atoi(port)
	if err != nil {
		return nil, nil, err
	}
	_, request, err := m.Start(kafkago.WithMetadata(ctx, &kafkago.Metadata{Host: host, Port: number}))
	return m, request, err
}

// Challenge ends the exchange: the broker's only other answer is an error.
func (mskLogin) Challenge([]byte) (done bool, reply []byte, err error) { return true, nil, nil }

// loginRefused reports whether the brokers turned down the SASL exchange.
func loginRefused(err error) bool {
	return errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState)
}

// Reach makes first contact with the brokers. With wait it outlasts an outage; without, it gives up in a few seconds.
func (b *Bus) Reach(ctx context.Context, brokers []string, wait bool) error {
	// A client of its own, whose retries cannot hide the first cause.
	client, err := b.Client(kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	return secure.Contact{Brokers: brokers, Log: b.log, Wait: wait, Ping: client.Ping, LoginRefused: loginRefused}.Reach(ctx)
}
