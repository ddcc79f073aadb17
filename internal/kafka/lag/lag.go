// Package lag measures how far the stages are behind, from outside. So it
// goes on when all copies of a stage are dead, and it notices when Kafka is.
package lag

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
)

const (
	interval = 2 * time.Second
	patience = 5 * time.Second
)

var topicOf = map[kafka.Group]kafka.Topic{kafka.Processors: kafka.Raw, kafka.Indexers: kafka.Jobs}

// Backlog is what a group has still to do in one partition.
type Backlog struct {
	Records int64
	// goal is where the topic ended at the time since. The group has not got there yet, unless Records is 0.
	goal  int64
	since time.Time
}

func (b Backlog) update(committed, end int64, now time.Time) Backlog {
	if b.since.IsZero() || committed >= b.goal {
		b.goal, b.since = end, now
	}
	b.Records = max(end-committed, 0)
	return b
}

// Age is a lower bound on how long the oldest unfinished record has waited. A busy
// reader is always a few records behind, so it is age and not number that shows trouble.
func (b Backlog) Age(now time.Time) time.Duration {
	if b.Records == 0 {
		return 0
	}
	return now.Sub(b.since)
}

type reader struct {
	group     kafka.Group
	partition int32
}

// Monitor watches some groups. It is safe for concurrent use.
type Monitor struct {
	Groups []kafka.Group
	// Indexing says that OpenSearch is configured here. Without it, a group of indexers that never ran is not behind.
	Indexing bool
	Log      *slog.Logger
	Metrics  prometheus.Registerer
	Health   *health.Registry

	mu      sync.Mutex
	bus     *kafka.Bus
	readers map[reader]Backlog
}

// Of returns a group's backlog in a cluster's partition, if it is known.
func (m *Monitor) Of(group kafka.Group, cluster string) (backlog Backlog, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bus != nil {
		backlog, known = m.readers[reader{group, m.bus.Partition(cluster)}]
	}
	return backlog, known
}

// Run measures until ctx ends.
func (m *Monitor) Run(ctx context.Context, bus *kafka.Bus) error {
	if len(m.Groups) == 0 {
		return nil
	}
	m.mu.Lock()
	m.bus, m.readers = bus, map[reader]Backlog{}
	m.mu.Unlock()
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(m.Metrics).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"stage", "partition"})
	}
	records := gauge("qstream_lag_records", "Messages that a stage has yet to finish.")
	seconds := gauge("qstream_lag_seconds", "At least how long the oldest of those messages has waited.")
	for failures := 0; ; {
		var err error
		for _, group := range m.Groups {
			if err == nil {
				err = m.measure(ctx, group)
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failures++; err == nil {
			failures = 0
		}
		// One failure is no outage: a new broker needs a moment to appoint a group's coordinator.
		if m.Health.Set("kafka", err); failures == 2 {
			m.Log.Warn("Kafka does not answer; waiting until it does", "error", err)
		}
		for at, backlog := range m.readers { // only this goroutine writes it
			labels := []string{string(at.group), strconv.Itoa(int(at.partition))}
			records.WithLabelValues(labels...).Set(float64(backlog.Records))
			seconds.WithLabelValues(labels...).Set(backlog.Age(time.Now()).Seconds())
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

// measure does not retry as Bus.Span would, because an outage is what it must report.
func (m *Monitor) measure(ctx context.Context, group kafka.Group) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name := m.bus.Name(topicOf[group])
	ends, err := m.bus.Admin.ListEndOffsets(ctx, name)
	if err = errors.Join(err, ends.Error()); err != nil {
		return fmt.Errorf("cannot ask Kafka for the end of %s: %w", name, err)
	}
	offsets, err := m.bus.Admin.FetchOffsets(ctx, m.bus.GroupName(group))
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("cannot ask Kafka how far %s has read: %w", m.bus.GroupName(group), err)
	}
	if group == kafka.Indexers && len(offsets[name]) == 0 && !m.Indexing {
		return nil // the site does without OpenSearch
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for partition, end := range ends[name] {
		committed, _ := offsets.Lookup(name, partition)
		at := reader{group, partition}
		m.readers[at] = m.readers[at].update(max(committed.At, 0), end.Offset, time.Now())
	}
	return nil
}
