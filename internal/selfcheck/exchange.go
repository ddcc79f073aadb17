package selfcheck

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// checkKey lets a reader pass over marks and snapshots without decoding them.
const checkKey = "check"

// Exchange sends this process's checks to Kafka until ctx ends. If listens is set, it also reads those of others.
//
// The stages work without it, and rights that were given before it was needed must go on sufficing.
// So a refusal is only warned of.
func (m *Monitor) Exchange(ctx context.Context, bus *kafka.Bus, listens bool) error {
	var options []kgo.Opt
	if listens {
		options = append(options,
			kgo.ConsumeTopics(bus.Name(kafka.Snapshots)),
			kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(time.Now().Add(-life).UnixMilli())))
	}
	client, err := bus.Client(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	if listens {
		go func() { m.warnOfEnd(ctx, "the checks of other hosts are not seen here", m.listen(ctx, bus, client)) }()
	}
	m.warnOfEnd(ctx, "doctor and the page cannot see the checks of this process", m.publish(ctx, bus, client))
	<-ctx.Done()
	return ctx.Err()
}

func (m *Monitor) warnOfEnd(ctx context.Context, effect string, cause error) {
	if ctx.Err() == nil {
		m.log.Warn(effect, "error", cause)
	}
}

func (m *Monitor) publish(ctx context.Context, bus *kafka.Bus, client *kgo.Client) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-m.reported:
		}
		var records []*kgo.Record
		for _, result := range m.takeUnsent() {
			value, _ := wire.Encode(wire.Notice{Source: result.Source, Check: &result.Check}) // strings cannot fail
			records = append(records, bus.Record(kafka.Snapshots, result.Source, checkKey, value))
		}
		if err := kafka.Send(ctx, client, records...); err != nil {
			return err
		}
	}
}

func (m *Monitor) takeUnsent() (unsent []Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for about := range m.unsent {
		if result, isAlive := m.results[about]; isAlive {
			unsent = append(unsent, result)
		}
	}
	clear(m.unsent)
	return unsent
}

func (m *Monitor) listen(ctx context.Context, bus *kafka.Bus, client *kgo.Client) error {
	for {
		records, err := bus.Poll(ctx, client, 0)
		if err != nil {
			return err
		}
		for _, record := range records {
			if result, isCheck := readCheck(record); isCheck {
				m.hear(result)
			}
		}
	}
}

// readCheck passes over what is no check, or is too old to count.
func readCheck(record *kgo.Record) (result Result, isCheck bool) {
	if string(record.Key) != checkKey || time.Since(record.Timestamp).Abs() > life {
		return result, false
	}
	notice, err := wire.Decode[wire.Notice](record.Value)
	if err != nil || notice.Check == nil {
		return result, false
	}
	return Result{Source: notice.Source, Check: *notice.Check, at: record.Timestamp}, true
}

// Latest returns the checks of a source that count now, one for each stage that runs.
func Latest(ctx context.Context, bus *kafka.Bus, source job.Source) ([]Result, error) {
	partition := bus.Partition(source.Cluster)
	from, err := bus.OffsetAt(ctx, kafka.Snapshots, partition, time.Now().Add(-life))
	if err != nil {
		return nil, err
	}
	_, end, err := bus.Span(ctx, kafka.Snapshots, partition)
	if err != nil {
		return nil, err
	}
	results := map[subject]Result{}
	err = bus.Scan(ctx, kafka.Snapshots, partition, from, end, func(record *kgo.Record) error {
		if result, isCheck := readCheck(record); isCheck && result.Source == source {
			results[subject{source, result.Stage}] = result
		}
		return nil
	})
	return sorted(results), err
}
