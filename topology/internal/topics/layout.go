package topics

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	layoutKey = "layout"

	whyFixed = "A cluster's partition follows from that number, so a change would cut each cluster off from its history"
)

// layout is kept in partition 0 of the positions topic. Every stage writes it before
// anything else, and compaction keeps order, so it is among the first records there.
type layout struct {
	Partitions int `json:"partitions"`
}

// checkPartitions refuses topics that disagree with each other or with the settings.
func (c *cluster) checkPartitions(cfg config.Kafka) error {
	count, first := c.partitions()
	for _, name := range names(c.bus) {
		if other := len(c.topics[name].Partitions); c.topics.Has(name) && other != count {
			return config.Invalid("topic %s has %d partitions and %s has %d, but all need the same number. %s. "+
				"Make the changed topic again with the old number, or begin anew under another --topic-prefix", first, count, name, other, whyFixed)
		}
	}
	if count != 0 && cfg.Partitions != 0 && cfg.Partitions != count {
		return config.Invalid("kafka.partitions is %d, but the topics have %d. %s. Remove the setting, or begin anew under another --topic-prefix", cfg.Partitions, count, whyFixed)
	}
	return nil
}

// checkLayout refuses topics that have all been given more partitions since their first use.
func (c *cluster) checkLayout(ctx context.Context) (recorded bool, err error) {
	start, end, err := c.bus.Span(ctx, kafka.Positions, 0)
	if err != nil {
		return false, err
	}
	var value []byte
	found := errors.New("found")
	err = c.bus.Scan(ctx, kafka.Positions, 0, start, end, func(r *kgo.Record) error {
		if string(r.Key) != layoutKey {
			return nil
		}
		value = r.Value
		return found
	})
	if !errors.Is(err, found) {
		return false, err
	}
	first, err := wire.Decode[layout](value)
	if err != nil {
		return true, config.Invalid("the record %q of topic %s: %w", layoutKey, c.bus.Name(kafka.Positions), err)
	}
	if count, _ := c.partitions(); count != first.Partitions {
		return true, config.Invalid("the topics began with %d partitions and now have %d. %s. "+
			"Kafka cannot take partitions away: begin anew under another --topic-prefix", first.Partitions, count, whyFixed)
	}
	return true, nil
}

func (c *cluster) recordLayout(ctx context.Context) error {
	count, _ := c.partitions()
	value, err := wire.Encode(layout{Partitions: count})
	if err != nil {
		return err
	}
	// A repeat does no harm, and an idempotent write would need a right that a reader lacks.
	client, err := c.bus.Client(kgo.DisableIdempotentWrite())
	if err != nil {
		return err
	}
	defer client.Close()
	return kafka.Send(ctx, client, &kgo.Record{Topic: c.bus.Name(kafka.Positions), Key: []byte(layoutKey), Value: value})
}
