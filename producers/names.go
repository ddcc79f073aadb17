package producers

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// SentAs returns the sources under which any of some logs has been sent to this raw topic.
// It asks the positions, which is far quicker than reading every partition's lines.
func SentAs(ctx context.Context, bus *kafka.Bus, logs map[job.FileID]bool) (map[job.Source]bool, error) {
	sources := map[job.Source]bool{}
	note := func(record *kgo.Record) error {
		if !strings.HasPrefix(string(record.Key), positionKeyPrefix) {
			return nil
		}
		stored, _ := wire.Decode[logPosition](record.Value) // what cannot be read is of no stream
		if stored.Stream == bus.Stream && logs[stored.File.Original()] {
			sources[kafka.SourceOf(record)] = true
		}
		return nil
	}
	for partition := range bus.Partitions {
		start, end, err := bus.Span(ctx, kafka.Positions, partition)
		if err == nil {
			err = bus.Scan(ctx, kafka.Positions, partition, start, end, note)
		}
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}
