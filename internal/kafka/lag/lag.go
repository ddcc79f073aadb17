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
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	interval = 2 * time.Second
	timeout  = 5 * time.Second
	// One failure is no outage: a new broker needs a moment to appoint a group's coordinator.
	failuresOfAnOutage = 2
)

var topicOf = map[kafka.Group]kafka.Topic{kafka.Processors: kafka.Raw, kafka.Indexers: kafka.Jobs}

type groupPartition struct {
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

	mu       sync.Mutex
	bus      *kafka.Bus
	backlogs map[groupPartition]Backlog

	// Only Run uses these.
	records, seconds *prometheus.GaugeVec
	failures         int
}

// Of returns a group's backlog in a cluster's partition, if it is known.
func (m *Monitor) Of(group kafka.Group, cluster string) (backlog Backlog, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bus != nil {
		backlog, known = m.backlogs[groupPartition{group, m.bus.Partition(cluster)}]
	}
	return backlog, known
}

// Run measures until ctx ends.
func (m *Monitor) Run(ctx context.Context, bus *kafka.Bus) error {
	if len(m.Groups) == 0 {
		return nil
	}
	m.start(bus)
	for {
		err := m.measureAll(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		m.reportHealth(err)
		m.setGauges(time.Now()) // also in an outage, when the backlogs grow older
		if err := retry.Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

func (m *Monitor) start(bus *kafka.Bus) {
	m.records = m.newGauge("qstream_lag_records", "Messages that a stage has yet to finish.")
	m.seconds = m.newGauge("qstream_lag_seconds", "At least how long the oldest of those messages has waited.")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bus = bus
	m.backlogs = map[groupPartition]Backlog{}
}

func (m *Monitor) newGauge(name, help string) *prometheus.GaugeVec {
	options := prometheus.GaugeOpts{Name: name, Help: help}
	return promauto.With(m.Metrics).NewGaugeVec(options, []string{"stage", "partition"})
}

func (m *Monitor) reportHealth(err error) {
	m.Health.Set("kafka", err)
	if err == nil {
		m.failures = 0
		return
	}
	m.failures++
	if m.failures == failuresOfAnOutage {
		m.Log.Warn("Kafka does not answer; waiting until it does", "error", err)
	}
}

func (m *Monitor) setGauges(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for at, backlog := range m.backlogs {
		labels := []string{string(at.group), strconv.Itoa(int(at.partition))}
		m.records.WithLabelValues(labels...).Set(float64(backlog.Records))
		m.seconds.WithLabelValues(labels...).Set(backlog.Age(now).Seconds())
	}
}

func (m *Monitor) measureAll(ctx context.Context) error {
	for _, group := range m.Groups {
		if err := m.measure(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

// measure does not retry as Bus.Span would, because an outage is what it must report.
//
// Nor does it use kadm's Lag or CalculateGroupLag. They take a group's topics from its members and its
// commits, so they find no lag in a stage that has never started, whose lag matters most.
func (m *Monitor) measure(ctx context.Context, group kafka.Group) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	topic := m.bus.Name(topicOf[group])
	ends, err := m.bus.Admin.ListEndOffsets(ctx, topic)
	if err == nil {
		err = ends.Error()
	}
	if err != nil {
		return fmt.Errorf("cannot ask Kafka for the end of %s: %w", topic, err)
	}
	commits, err := m.bus.Admin.FetchOffsets(ctx, m.bus.GroupName(group))
	if err == nil {
		err = commits.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("cannot ask Kafka how far %s has read: %w", m.bus.GroupName(group), err)
	}
	if group == kafka.Indexers && len(commits[topic]) == 0 && !m.Indexing {
		return nil // the site does without OpenSearch
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for partition, end := range ends[topic] {
		committed := max(commits[topic][partition].At, 0)
		at := groupPartition{group, partition}
		m.backlogs[at] = m.backlogs[at].update(committed, end.Offset, time.Now())
	}
	return nil
}
