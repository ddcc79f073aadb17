package processors

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

type metrics struct {
	lines, rejects, runs, unpriced, corrections, starts, unfair *prometheus.CounterVec
	current                                                     *prometheus.GaugeVec
	usage                                                       *usageMetrics
}

func newMetrics(registry prometheus.Registerer) *metrics {
	counter := func(name, help string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "qstream_process_" + name, Help: help}, []string{"cluster", "scheduler"})
	}
	current := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "qstream_process_current_timestamp_seconds", Help: "The time up to which the whole log has been processed.",
	}, []string{"cluster", "scheduler"})
	usage := newUsageMetrics()
	registry.MustRegister(usage)
	return &metrics{
		lines:       counter("lines_total", "Lines read from the raw topic."),
		rejects:     counter("rejects_total", "Lines that could not be used."),
		runs:        counter("runs_total", "Job documents written."),
		unpriced:    counter("unpriced_runs_total", "Job documents without a cost."),
		corrections: counter("snapshot_corrections_total", "Jobs that a snapshot added, removed or found in another state."),
		starts:      counter("starts_total", "Runs that began."),
		unfair:      counter("unfair_starts_total", "Runs that began while a user with fewer running jobs had one queued."),
		current:     current,
		usage:       usage,
	}
}

// sourceMetrics spares each line the look-up of its labels.
type sourceMetrics struct {
	lines, rejects, runs, unpriced, corrections, starts, unfair prometheus.Counter
	current                                                     prometheus.Gauge
}

func labelsOf(source job.Source) prometheus.Labels {
	return prometheus.Labels{"cluster": source.Cluster, "scheduler": source.Scheduler}
}

func (m *metrics) of(source job.Source) sourceMetrics {
	l := labelsOf(source)
	return sourceMetrics{m.lines.With(l), m.rejects.With(l), m.runs.With(l), m.unpriced.With(l), m.corrections.With(l), m.starts.With(l), m.unfair.With(l), m.current.With(l)}
}

func (m *metrics) forget(source job.Source) {
	m.current.Delete(labelsOf(source))
	m.usage.forget(source)
}

func (m sourceMetrics) countStarts(before, now wire.Progress) {
	m.starts.Add(float64(now.Starts - before.Starts))
	m.unfair.Add(float64(now.UnfairStarts - before.UnfairStarts))
}

func (m sourceMetrics) setCurrent(current time.Time) {
	m.current.Set(float64(max(current.UnixMilli(), 0)) / 1000)
}
