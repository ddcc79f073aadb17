package topology

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/topology/internal/topics"
)

// Connect returns a bus whose topics exist. The caller closes it.
// It gives up within seconds on brokers that do not answer.
func Connect(ctx context.Context, cfg *config.Config, log *slog.Logger) (*kafka.Bus, error) {
	return connect(ctx, cfg, log, createTopics)
}

// Attach is Connect for a command that only reads. It creates nothing, since missing topics then mean a wrong setting.
func Attach(ctx context.Context, cfg *config.Config, log *slog.Logger) (*kafka.Bus, error) {
	return connect(ctx, cfg, log, requireTopics)
}

// connectMode says what is done about brokers and topics that are not there.
type connectMode int

const (
	requireTopics connectMode = iota // fail
	createTopics                     // create the topics, but do not wait for the brokers
	awaitTopics                      // create the topics, and wait for as long as it takes
)

func connect(ctx context.Context, cfg *config.Config, log *slog.Logger, mode connectMode) (*kafka.Bus, error) {
	bus, err := kafka.Open(ctx, cfg, log)
	if err != nil {
		return nil, err
	}
	if err := prepareTopics(ctx, bus, cfg, log, mode); err != nil {
		bus.Close()
		return nil, err
	}
	states := inspect(ctx, bus, cfg.Kafka, log)
	for _, state := range states {
		if state.MessageBytes > 0 {
			bus.SetLimit(state.Name, state.MessageBytes)
		}
	}
	return bus, nil
}

func prepareTopics(ctx context.Context, bus *kafka.Bus, cfg *config.Config, log *slog.Logger, mode connectMode) error {
	wait := mode == awaitTopics
	if err := bus.Reach(ctx, cfg.Brokers, wait); err != nil {
		return err
	}
	if mode == requireTopics {
		return topics.Require(ctx, bus, cfg.Kafka)
	}
	for {
		err := topics.Ensure(ctx, bus, cfg.Kafka) // it backs off by itself
		if !wait || !errors.Is(err, topics.ErrNotReady) {
			return err
		}
		log.Warn("still waiting for Kafka", "error", err)
	}
}

// inspect logs the topics' settings that would lose data.
func inspect(ctx context.Context, bus *kafka.Bus, cfg config.Kafka, log *slog.Logger) []TopicState {
	states, err := topics.Inspect(ctx, bus, cfg)
	if err != nil {
		log.Warn("the topics' settings were not checked", "error", err)
	}
	warnOfNew(log, nil, states)
	return states
}

// warnOfNew logs the warnings that the topics did not have before.
func warnOfNew(log *slog.Logger, before, now []TopicState) {
	for i, state := range now {
		for _, warning := range state.Warnings {
			if before == nil || !slices.Contains(before[i].Warnings, warning) {
				log.Warn(warning.Problem, "remedy", warning.Remedy)
			}
		}
	}
}

// inspectInterval is how soon a running stage notices that a topic has become weak.
const inspectInterval = 30 * time.Second

// keepInspecting logs what becomes wrong with the topics later, as when a broker joins that they make no use of.
func keepInspecting(ctx context.Context, bus *kafka.Bus, cfg config.Kafka, log *slog.Logger, every time.Duration) {
	before, _ := topics.Inspect(ctx, bus, cfg) // connect has logged these
	for retry.Sleep(ctx, every) == nil {
		now, err := topics.Inspect(ctx, bus, cfg)
		if err != nil {
			continue // the stages report an outage
		}
		warnOfNew(log, before, now)
		before = now
	}
}

// TopicState is what the brokers say of one topic.
type TopicState = topics.State

// InspectTopics describes the topics of a bus that is connected.
func InspectTopics(ctx context.Context, bus *kafka.Bus, cfg config.Kafka) ([]TopicState, error) {
	return topics.Inspect(ctx, bus, cfg)
}

// CheckTopics is InspectTopics for topics that may not exist yet. It creates nothing.
func CheckTopics(ctx context.Context, bus *kafka.Bus, cfg config.Kafka) ([]TopicState, error) {
	return topics.Check(ctx, bus, cfg)
}
