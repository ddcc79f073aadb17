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

	whyFixed = "A cluster's partition follows from that number, " +
		"so a change would cut each cluster off from its history"
	beginAnew = "begin anew under another --topic-prefix"
)

// layout is kept in partition 0 of the positions topic. Every stage writes it before
// anything else, and compaction keeps order, so it is among the first records there.
type layout struct {
	Partitions int `json:"partitions"`
}

// checkPartitions refuses topics that disagree with each other or with the settings.
func (s *survey) checkPartitions(cfg config.Kafka) error {
	count, first := s.partitions()
	for _, name := range names(s.bus) {
		topic, exists := s.topics[name]
		if exists && len(topic.Partitions) != count {
			const remedy = "Make the changed topic again with the old number, or " + beginAnew
			return config.Invalid("topic %s has %d partitions and %s has %d, but all need the same number. %s. %s",
				first, count, name, len(topic.Partitions), whyFixed, remedy)
		}
	}
	if count != 0 && cfg.Partitions != 0 && cfg.Partitions != count {
		const remedy = "Remove the setting, or " + beginAnew
		return config.Invalid("kafka.partitions is %d, but the topics have %d. %s. %s",
			cfg.Partitions, count, whyFixed, remedy)
	}
	return nil
}

// checkLayout refuses topics that have all been given more partitions since their first use.
func (s *survey) checkLayout(ctx context.Context) (recorded bool, err error) {
	record, err := findLayout(ctx, s.bus)
	if err != nil || record == nil {
		return false, err
	}
	first, err := wire.Decode[layout](record.Value)
	if err != nil {
		return true, config.Invalid("the record %q of topic %s: %w", layoutKey, record.Topic, err)
	}
	if count, _ := s.partitions(); count != first.Partitions {
		const remedy = "Kafka cannot take partitions away: " + beginAnew
		return true, config.Invalid("the topics began with %d partitions and now have %d. %s. %s",
			first.Partitions, count, whyFixed, remedy)
	}
	return true, nil
}

// findLayout returns the first record of a layout, or nil.
func findLayout(ctx context.Context, b *kafka.Bus) (*kgo.Record, error) {
	start, end, err := b.Span(ctx, kafka.Positions, 0)
	if err != nil {
		return nil, err
	}
	var record *kgo.Record
	errFound := errors.New("found")
	err = b.Scan(ctx, kafka.Positions, 0, start, end, func(r *kgo.Record) error {
		if string(r.Key) != layoutKey {
			return nil
		}
		record = r
		return errFound
	})
	if errors.Is(err, errFound) {
		return record, nil
	}
	return nil, err
}

func (s *survey) recordLayout(ctx context.Context) error {
	count, _ := s.partitions()
	value, err := wire.Encode(layout{Partitions: count})
	if err != nil {
		return err
	}
	record := &kgo.Record{Topic: s.bus.Name(kafka.Positions), Key: []byte(layoutKey), Value: value}
	return kafka.Send(ctx, s.bus.Shared(), record)
}
