package kafka

import (
	"context"
	"net"
	"strconv"

	kafkago "github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
)

func securityOptions(ctx context.Context, cfg config.Kafka) ([]kgo.Opt, error) {
	encryption, err := secure.KafkaTLS(cfg)
	if err != nil {
		return nil, err
	}
	login, err := mechanism(ctx, cfg.SASL)
	if err != nil {
		return nil, err
	}
	if login == nil {
		return []kgo.Opt{kgo.DialTLSConfig(encryption)}, nil
	}
	return []kgo.Opt{kgo.Dialer(secure.LoginDialer(encryption)), kgo.SASL(login)}, nil
}

// mechanism returns nil when the settings ask for no login.
func mechanism(ctx context.Context, cfg config.SASL) (sasl.Mechanism, error) {
	password, err := cfg.ReadPassword()
	if err != nil {
		return nil, err
	}
	switch cfg.Mechanism {
	case config.Plain:
		return plain.Auth{User: cfg.Username, Pass: password}.AsMechanism(), nil
	case config.Scram256:
		return scram.Auth{User: cfg.Username, Pass: password}.AsSha256Mechanism(), nil
	case config.Scram512:
		return scram.Auth{User: cfg.Username, Pass: password}.AsSha512Mechanism(), nil
	case config.MSKIAM:
		signer, err := secure.MSK(ctx, cfg)
		if err != nil {
			return nil, err
		}
		return mskLogin{signer}, nil
	}
	return nil, nil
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
