// Package backlog measures how far the stages are behind, from outside. So it
// goes on when all copies of a stage are dead, and it notices when Kafka is.
package backlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/stage"
)

const (
	interval = 2 * time.Second
	patience = 5 * time.Second
)

var topicOf = map[bus.Group]bus.Topic{bus.Processors: bus.Raw, bus.Indexers: bus.Jobs}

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
	group     bus.Group
	partition int32
}

// Monitor watches some groups. It is safe for concurrent use.
type Monitor struct {
	Groups []bus.Group

	mu      sync.Mutex
	bus     *bus.Bus
	readers map[reader]Backlog
}

// Of returns a group's backlog in a cluster's partition, if it is known.
func (m *Monitor) Of(group bus.Group, cluster string) (backlog Backlog, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bus != nil {
		backlog, known = m.readers[reader{group, m.bus.Partition(cluster)}]
	}
	return backlog, known
}

// Run measures until ctx ends.
func (m *Monitor) Run(ctx context.Context, env stage.Env) error {
	if len(m.Groups) == 0 {
		return nil
	}
	m.mu.Lock()
	m.bus, m.readers = env.Bus, map[reader]Backlog{}
	m.mu.Unlock()
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(env.Metrics).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"stage", "partition"})
	}
	records := gauge("qstream_lag_records", "Messages that a stage has yet to finish.")
	seconds := gauge("qstream_lag_seconds", "At least how long the oldest of those messages has waited.")
	for failures := 0; ; {
		var err error
		for _, group := range m.Groups {
			if err == nil {
				err = m.measure(ctx, env, group)
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failures++; err == nil {
			failures = 0
		}
		// One failure is no outage: a new broker needs a moment to appoint a group's coordinator.
		if env.Health.Set("kafka", err); failures == 2 {
			env.Log.Warn("Kafka does not answer; waiting until it does", "error", err)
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
func (m *Monitor) measure(ctx context.Context, env stage.Env, group bus.Group) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name := env.Bus.Name(topicOf[group])
	ends, err := env.Bus.Admin.ListEndOffsets(ctx, name)
	if err = errors.Join(err, ends.Error()); err != nil {
		return fmt.Errorf("cannot ask Kafka for the end of %s: %w", name, err)
	}
	offsets, err := env.Bus.Admin.FetchOffsets(ctx, env.Bus.GroupName(group))
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("cannot ask Kafka how far %s has read: %w", env.Bus.GroupName(group), err)
	}
	if group == bus.Indexers && len(offsets[name]) == 0 && env.Config.OpenSearch.URL == "" {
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
