// Package topology creates the topics, and wires the stages together.
package topology

import (
	"context"
	"errors"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/topology/internal/topics"
)

// Connect returns env with a bus whose topics exist. The caller closes the bus.
// It gives up within seconds on brokers that do not answer.
func Connect(ctx context.Context, env stage.Env) (stage.Env, error) {
	return connect(ctx, env, false, topics.Ensure)
}

// Attach is Connect for a command that reads history. It creates nothing, since missing topics then mean a wrong setting.
func Attach(ctx context.Context, env stage.Env) (stage.Env, error) {
	return connect(ctx, env, false, topics.Require)
}

var errConnecting = errors.New("connecting to the brokers")

func connect(ctx context.Context, env stage.Env, wait bool, prepare func(context.Context, *kafka.Bus, config.Kafka) error) (_ stage.Env, err error) {
	cfg := env.Config
	b, err := kafka.Open(ctx, cfg, env.Log)
	if err != nil {
		return env, err
	}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if err := b.Reach(ctx, cfg.Brokers, wait); err != nil {
		return env, err
	}
	err = prepare(ctx, b, cfg.Kafka)
	for wait && errors.Is(err, topics.ErrNotReady) { // Ensure backs off by itself
		env.Log.Warn("still waiting for Kafka", "error", err)
		err = prepare(ctx, b, cfg.Kafka)
	}
	if err != nil {
		return env, err
	}
	states, failure := topics.Inspect(ctx, b, cfg.Kafka)
	if failure != nil {
		env.Log.Warn("the topics' settings were not checked", "error", failure)
	}
	for _, state := range states {
		for _, warning := range state.Warnings {
			env.Log.Warn(warning.Problem, "remedy", warning.Remedy)
		}
	}
	env.Bus = b
	return env, nil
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
