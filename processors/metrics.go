package processors

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/wire"
)

type metrics struct {
	lines, rejects, runs, unpriced, corrections, starts, unfair *prometheus.CounterVec
	current, jobs, resources                                    *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	counter := func(name, help string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "qstream_process_" + name, Help: help}, []string{"cluster", "scheduler"})
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"cluster", "scheduler"}, labels...))
	}
	return &metrics{
		lines:       counter("lines_total", "Lines read from the raw topic."),
		rejects:     counter("rejects_total", "Lines that could not be used."),
		runs:        counter("runs_total", "Job documents written."),
		unpriced:    counter("unpriced_runs_total", "Job documents without a cost."),
		corrections: counter("snapshot_corrections_total", "Jobs that a snapshot added, removed or found in another state."),
		starts:      counter("starts_total", "Runs that began."),
		unfair:      counter("unfair_starts_total", "Runs that began while a user with fewer running jobs had one queued."),
		current:     gauge("qstream_process_current_timestamp_seconds", "The time up to which the whole log has been processed."),
		jobs:        gauge("qstream_usage_jobs", "A user's jobs that are running, suspended or queued.", "user", "state"),
		resources:   gauge("qstream_usage_resources", "The amount of a resource that a user holds, as a count or in bytes.", "user", "resource"),
	}
}

// sourceMetrics spares each line the look-up of its labels.
type sourceMetrics struct {
	lines, rejects, runs, unpriced, corrections, starts, unfair prometheus.Counter
	current                                                     prometheus.Gauge
}

func labelsOf(source wire.Source) prometheus.Labels {
	return prometheus.Labels{"cluster": source.Cluster, "scheduler": source.Scheduler}
}

func (m *metrics) of(source wire.Source) sourceMetrics {
	l := labelsOf(source)
	return sourceMetrics{m.lines.With(l), m.rejects.With(l), m.runs.With(l), m.unpriced.With(l), m.corrections.With(l), m.starts.With(l), m.unfair.With(l), m.current.With(l)}
}

func (m *metrics) forget(source wire.Source) {
	for _, gauges := range []*prometheus.GaugeVec{m.current, m.jobs, m.resources} {
		gauges.DeletePartialMatch(labelsOf(source))
	}
}

func (m *metrics) setUsage(source wire.Source, usage wire.UserUsage) {
	for state, jobs := range map[wire.State]int{wire.Running: usage.Running, wire.Suspended: usage.Suspended, wire.Queued: usage.Queued} {
		m.jobs.WithLabelValues(source.Cluster, source.Scheduler, usage.User, string(state)).Set(float64(jobs))
	}
	m.resources.DeletePartialMatch(prometheus.Labels{"cluster": source.Cluster, "scheduler": source.Scheduler, "user": usage.User})
	for name, amount := range usage.Resources {
		m.resources.WithLabelValues(source.Cluster, source.Scheduler, usage.User, name).Set(amount)
	}
}

func (m sourceMetrics) countStarts(before, now wire.Progress) {
	m.starts.Add(float64(now.Starts - before.Starts))
	m.unfair.Add(float64(now.UnfairStarts - before.UnfairStarts))
}

func (m sourceMetrics) setCurrent(current time.Time) {
	m.current.Set(float64(max(current.UnixMilli(), 0)) / 1000)
}
