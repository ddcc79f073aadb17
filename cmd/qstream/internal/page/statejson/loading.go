package statejson

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
)

// loading measures how much has been read of what some topics held at the start.
//
// It goes by offsets, and does not count messages. Compaction leaves fewer messages
// than offsets, so a count would never reach the total, and the page would load for ever.
type loading struct {
	total  int64
	unread map[topicPartition]offsetRange
}

type topicPartition struct {
	topic     string
	partition int32
}

type offsetRange struct{ start, end int64 }

func newLoading(ctx context.Context, bus *kafka.Bus, topics ...kafka.Topic) (loading, error) {
	l := loading{unread: map[topicPartition]offsetRange{}}
	for _, topic := range topics {
		for partition := range bus.Partitions {
			start, end, err := bus.Span(ctx, topic, partition)
			if err != nil {
				return loading{}, err
			}
			l.unread[topicPartition{bus.Name(topic), partition}] = offsetRange{start, end}
			l.total += end - start
		}
	}
	return l, nil
}

func (l *loading) note(read []*kgo.Record) {
	for _, record := range read {
		at := topicPartition{record.Topic, record.Partition}
		unread := l.unread[at]
		unread.start = min(record.Offset+1, unread.end)
		l.unread[at] = unread
	}
}

func (l *loading) fraction() float64 {
	if l.total == 0 {
		return 1
	}
	read := l.total
	for _, unread := range l.unread {
		read -= unread.end - unread.start
	}
	return float64(read) / float64(l.total)
}
