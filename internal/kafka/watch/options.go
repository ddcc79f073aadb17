// Package watch reads a public topic with kafka-go, for the watch command and
// the consumer package. It shares no client code with the pipeline, and needs
// only the right to read.
package watch

import (
	"context"
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
)

// Topic is the part of a topic's name after the prefix.
type Topic string

// The topics whose messages are JSON.
const (
	Events  Topic = "events"
	Jobs    Topic = "jobs"
	Usage   Topic = "usage"
	Rejects Topic = "rejects"
	Budgets Topic = "budgets"
)

// Options has the fields of consumer.Config, where they are described.
type Options struct {
	Brokers     []string
	TopicPrefix string
	TLS         *tls.Config
	SASL        sasl.Mechanism
	Cluster     string
	Scheduler   string
	User        string
	FromStart   bool
	Once        bool
	Group       string
	Log         *slog.Logger

	SessionTimeout time.Duration
}

func (o Options) check(topic Topic) error {
	if len(o.Brokers) == 0 {
		return config.Invalid("no brokers to read from: " +
			"give --brokers HOST:PORT or QSTREAM_BROKERS; for log files, use qstream convert")
	}
	if topic == Rejects && o.User != "" {
		return config.Invalid("rejects name no user, so they cannot be filtered by one")
	}
	if topic == Budgets && o.Cluster+o.Scheduler+o.User != "" {
		return config.Invalid("a budget sums all clusters and users, so it cannot be filtered by one")
	}
	return nil
}

// startOffset is where a partition is begun, unless a group has committed in it.
func (o Options) startOffset() int64 {
	if o.FromStart || o.Once {
		return kafka.FirstOffset
	}
	return kafka.LastOffset
}

// OptionsFrom takes the connection from qstream's settings.
func OptionsFrom(ctx context.Context, cfg *config.Config) (Options, error) {
	encryption, err := secure.KafkaTLS(cfg.Kafka)
	if err != nil {
		return Options{}, err
	}
	o := Options{Brokers: cfg.Brokers, TopicPrefix: cfg.TopicPrefix, TLS: encryption}
	o.SessionTimeout = cfg.Kafka.SessionTimeout
	o.SASL, err = mechanism(ctx, cfg.Kafka.SASL)
	return o, err
}

// mechanism returns nil when the settings ask for no login.
func mechanism(ctx context.Context, cfg config.SASL) (sasl.Mechanism, error) {
	password, err := cfg.ReadPassword()
	if err != nil {
		return nil, err
	}
	switch cfg.Mechanism {
	case config.Plain:
		return plain.Mechanism{Username: cfg.Username, Password: password}, nil
	case config.Scram256:
		return scramLogin(scram.SHA256, cfg.Username, password)
	case config.Scram512:
		return scramLogin(scram.SHA512, cfg.Username, password)
	case config.MSKIAM:
		signer, err := secure.MSK(ctx, cfg)
		if err != nil {
			return nil, err
		}
		return signer, nil
	}
	return nil, nil
}

func scramLogin(hash scram.Algorithm, username, password string) (sasl.Mechanism, error) {
	login, err := scram.Mechanism(hash, username, password)
	if err != nil {
		// The library's error quotes the password.
		return nil, config.Invalid("kafka.sasl: " +
			"the username or password has a character that SCRAM forbids, such as a control character")
	}
	return login, nil
}
