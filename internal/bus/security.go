package bus

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/qstream-hpc/qstream/internal/config"
)

func securityOptions(_ context.Context, cfg config.Kafka) ([]kgo.Opt, error) {
	switch cfg.SASL.Mechanism {
	case "":
		return nil, nil
	case "plain":
		return []kgo.Opt{kgo.SASL(plain.Auth{User: cfg.SASL.Username, Pass: string(cfg.SASL.Password)}.AsMechanism())}, nil
	}
	return nil, config.Invalid("kafka.sasl.mechanism: %s is not supported", cfg.SASL.Mechanism)
}
