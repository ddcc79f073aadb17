package processors

import (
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
	labels := []string{"cluster", "scheduler"}
	counter := func(name, help string) *prometheus.CounterVec {
		options := prometheus.CounterOpts{Name: "qstream_process_" + name, Help: help}
		return promauto.With(registry).NewCounterVec(options, labels)
	}
	current := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "qstream_process_current_timestamp_seconds",
		Help: "The time up to which the whole log has been processed.",
	}, labels)
	usage := newUsageMetrics()
	registry.MustRegister(usage)
	return &metrics{
		lines:    counter("lines_total", "Lines read from the raw topic."),
		rejects:  counter("rejects_total", "Lines that could not be used."),
		runs:     counter("runs_total", "Job documents written."),
		unpriced: counter("unpriced_runs_total", "Job documents without a cost."),
		corrections: counter("snapshot_corrections_total",
			"Jobs that a snapshot added, removed or found in another state."),
		starts:  counter("starts_total", "Runs that began."),
		unfair:  counter("unfair_starts_total", "Runs that began while somebody who held less had a job queued."),
		current: current,
		usage:   usage,
	}
}

// sourceMetrics spares each line the look-up of its labels.
type sourceMetrics struct {
	lines, rejects, runs, unpriced, corrections, starts, unfair prometheus.Counter
	current                                                     prometheus.Gauge
	// counted is nil until the first progress. The starts before that were counted by an earlier owner.
	counted *wire.Progress
}

func (m *metrics) of(source job.Source) sourceMetrics {
	labels := labelsOf(source)
	return sourceMetrics{
		lines:       m.lines.With(labels),
		rejects:     m.rejects.With(labels),
		runs:        m.runs.With(labels),
		unpriced:    m.unpriced.With(labels),
		corrections: m.corrections.With(labels),
		starts:      m.starts.With(labels),
		unfair:      m.unfair.With(labels),
		current:     m.current.With(labels),
	}
}

func (m *metrics) forget(source job.Source) {
	m.current.Delete(labelsOf(source))
	m.usage.forget(source)
}

func labelsOf(source job.Source) prometheus.Labels {
	return prometheus.Labels{"cluster": source.Cluster, "scheduler": source.Scheduler}
}

func (m *sourceMetrics) setProgress(now wire.Progress) {
	if m.counted != nil {
		m.starts.Add(float64(now.Starts - m.counted.Starts))
		m.unfair.Add(float64(now.UnfairStarts - m.counted.UnfairStarts))
	}
	m.counted = &now
	m.current.Set(float64(max(now.Current.UnixMilli(), 0)) / 1000)
}
