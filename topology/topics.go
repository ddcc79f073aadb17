// Package topology creates the topics, wires the stages together, and replays history.
package topology

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/stage"
)

// Connect returns env with a bus whose topics exist. The caller closes the bus.
func Connect(ctx context.Context, env stage.Env) (stage.Env, error) {
	b, err := bus.Open(ctx, env.Config, env.Log)
	if err != nil {
		return env, err
	}
	size := strconv.Itoa(bus.MaxMessageBytes)
	for _, topic := range []bus.Topic{bus.Raw, bus.Events, bus.Jobs, bus.Usage, bus.Rejects, bus.Snapshots, bus.Queue, bus.Positions, bus.Checkpoints} {
		_, err := b.Admin.CreateTopic(ctx, int32(max(env.Config.Kafka.Partitions, 2)), 1, map[string]*string{"max.message.bytes": &size}, b.Name(topic))
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			b.Close()
			return env, err
		}
	}
	env.Bus = b
	return env, b.Retry(ctx, "describing the topics", func() error { return b.Describe(ctx) })
}
