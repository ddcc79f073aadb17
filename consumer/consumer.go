// Package consumer reads qstream's public topics from a Go program.
//
// Each of Events, Jobs, Usage, Rejects and Budgets calls a function for one message
// at a time, on the caller's goroutine, and in order within each cluster. It rides
// out Kafka's outages, and drops the repeats that a restart of the pipeline
// leaves in a topic. It returns the function's first error, or that of the
// context, or nil at the end of the topic when Config.Once is set.
//
// Repeats are known from memory, so a program that restarts may see a message
// again. One that stores what it reads should key events by ID and jobs by RunID.
package consumer

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/watch"
	"github.com/qstream-hpc/qstream/schemas"
)

// Config says where and what to read. Only Brokers is required.
type Config struct {
	Brokers []string
	// TopicPrefix is "qstream" when empty.
	TopicPrefix string
	TLS         *tls.Config
	SASL        sasl.Mechanism

	// Cluster, Scheduler and User keep only the messages with that value. Empty keeps all.
	Cluster   string
	Scheduler string
	User      string

	// FromStart begins with the oldest message, and not with the next new one.
	FromStart bool
	// Once reads from the start to the present end, and returns. It gives up on an outage.
	Once bool
	// Group shares the clusters among the programs that give the same name. A group
	// resumes after the last message that was handled without error, whatever
	// FromStart says. Messages that a filter drops count as handled.
	Group string

	// Log is told of outages and skipped messages. Nil means slog.Default.
	Log *slog.Logger

	// SessionTimeout is for brokers that want a longer one of a Group than the usual 10 seconds.
	SessionTimeout time.Duration
}

// LoadConfig takes the brokers, the topic prefix, TLS and SASL from qstream's own
// settings: QSTREAM_* variables, then the file. With no file it uses QSTREAM_CONFIG, if set.
func LoadConfig(ctx context.Context, file string) (Config, error) {
	settings, err := config.Load(file)
	if err != nil {
		return Config{}, err
	}
	options, err := watch.OptionsFrom(ctx, settings)
	return Config(options), err
}

// Events reads the parsed records of the accounting logs.
func Events(ctx context.Context, cfg Config, handle func(schemas.Event) error) error {
	return read(ctx, cfg, watch.Events, handle)
}

// Jobs reads the priced document of each run that has ended. A document with the RunID
// of an earlier one corrects it, as when a run that seemed lost turns out to have an end.
func Jobs(ctx context.Context, cfg Config, handle func(schemas.Job) error) error {
	return read(ctx, cfg, watch.Jobs, handle)
}

// Usage reads what users hold. Each message replaces the last for its cluster,
// scheduler and user, so the whole picture needs Config.FromStart.
func Usage(ctx context.Context, cfg Config, handle func(schemas.Usage) error) error {
	return read(ctx, cfg, watch.Usage, handle)
}

// Rejects reads the lines and documents that the pipeline could not use. They have no user to filter by.
func Rejects(ctx context.Context, cfg Config, handle func(schemas.Reject) error) error {
	return read(ctx, cfg, watch.Rejects, handle)
}

// Budgets reads the balances of the site's budgets, if it has any. Each message replaces the last with its
// field, value and period, so the whole picture needs Config.FromStart. They sum all clusters, and take no filter.
func Budgets(ctx context.Context, cfg Config, handle func(schemas.Budget) error) error {
	return read(ctx, cfg, watch.Budgets, handle)
}

func read[T any](ctx context.Context, cfg Config, topic watch.Topic, handle func(T) error) error {
	return watch.Read(ctx, watch.Options(cfg), topic, func(message watch.Message) error {
		if message.SchemaVersion > schemas.Version {
			const remedy = "build with a later qstream"
			return fmt.Errorf("a message of %s has schema_version %d, and this package reads up to %d; %s",
				topic, message.SchemaVersion, schemas.Version, remedy)
		}
		var value T
		if err := json.Unmarshal(message.JSON, &value); err != nil {
			return fmt.Errorf("decoding a message of %s: %w", topic, err)
		}
		return handle(value)
	})
}
