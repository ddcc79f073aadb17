// Package selfcheck gathers what the stages find when they look for gaps in a source's history.
//
// A process shows the findings in its log, its health and a metric. It also sends its checks to the snapshots
// topic, from which doctor, the page and the processors of other hosts learn of them.
package selfcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// A check that is not repeated within this time no longer counts: its stage has stopped, or moved.
	life       = 6 * wire.CheckInterval
	healthName = "history"
)

// Result is a stage's latest check of a source.
type Result struct {
	job.Source
	wire.Check
	at time.Time
	// isOwn says that a stage of this process made it.
	isOwn bool
}

type subject struct {
	job.Source
	stage string
}

// Monitor has the latest checks. It is safe for concurrent use.
type Monitor struct {
	source   job.Source
	log      *slog.Logger
	health   *health.Registry
	findings *prometheus.GaugeVec
	// reported wakes Publish.
	reported chan struct{}

	mu      sync.Mutex
	results map[subject]Result
	unsent  map[subject]bool
	// lapsed has the last check of each stage that has fallen silent.
	lapsed map[subject]Result
}

// New returns a monitor that shows the checks of this process's stages, and what others find of one source.
func New(source job.Source, log *slog.Logger, metrics prometheus.Registerer, readiness *health.Registry) *Monitor {
	findings := promauto.With(metrics).NewGaugeVec(prometheus.GaugeOpts{
		Name: "qstream_history_findings",
		Help: "Faults in a cluster's history that a stage cannot mend unasked; /readyz has each with its remedy.",
	}, []string{"cluster", "scheduler", "stage"})
	return &Monitor{
		source:   source,
		log:      log,
		health:   readiness,
		findings: findings,
		reported: make(chan struct{}, 1),
		results:  map[subject]Result{},
		unsent:   map[subject]bool{},
		lapsed:   map[subject]Result{},
	}
}

// Report takes a check by a stage of this process. It does not wait.
func (m *Monitor) Report(source job.Source, check wire.Check) {
	m.mu.Lock()
	defer m.mu.Unlock()
	about := subject{source, check.Stage}
	for _, finding := range check.Findings {
		if !slices.Contains(m.results[about].Findings, finding) {
			m.log.Warn(finding.Problem, "source", source.String(), "remedy", finding.Remedy)
		}
	}
	m.results[about] = Result{Source: source, Check: check, at: time.Now(), isOwn: true}
	m.unsent[about] = true
	select {
	case m.reported <- struct{}{}:
	default:
	}
}

// hear takes a check from Kafka. This process's own come back from there too, perhaps after a newer one was made.
func (m *Monitor) hear(result Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	about := subject{result.Source, result.Stage}
	if !m.results[about].isOwn {
		m.results[about] = result
	}
}

// Results are in the order of their sources and stages.
func (m *Monitor) Results() []Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	for about, result := range m.results {
		if time.Since(result.at) > life {
			m.lapsed[about] = result
			delete(m.results, about)
		}
	}
	return sorted(m.results)
}

// Lapsed returns the last of a stage's checks that have left Results, and when it was made. That is zero without one.
func (m *Monitor) Lapsed(source job.Source, stage string) (wire.Check, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	result := m.lapsed[subject{source, stage}]
	return result.Check, result.at
}

func sorted(results map[subject]Result) []Result {
	return slices.SortedFunc(maps.Values(results), func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Stage, b.Stage))
	})
}

// Show keeps health and the metric up to date until ctx ends. It does not depend on Kafka.
func (m *Monitor) Show(ctx context.Context) error {
	var shown []Result
	for {
		shown = m.show(shown)
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (m *Monitor) show(before []Result) (shown []Result) {
	shown = slices.DeleteFunc(m.Results(), func(r Result) bool {
		return r.Stage == wire.StageQalter || !r.isOwn && r.Source != m.source
	})
	isShown := map[subject]bool{}
	var problems []error
	for _, result := range shown {
		isShown[subject{result.Source, result.Stage}] = true
		m.findings.WithLabelValues(result.Cluster, result.Scheduler, result.Stage).Set(float64(len(result.Findings)))
		for _, finding := range result.Findings {
			problems = append(problems, fmt.Errorf("%s: %w", result.Source, finding))
		}
	}
	for _, result := range before {
		if !isShown[subject{result.Source, result.Stage}] {
			m.findings.DeleteLabelValues(result.Cluster, result.Scheduler, result.Stage)
		}
	}
	if len(shown)+len(before) > 0 {
		m.health.Set(healthName, errors.Join(problems...))
	}
	return shown
}
