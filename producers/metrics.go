package producers

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	lines, bytes, snapshotFailures             prometheus.Counter
	markTime, unreadable                       prometheus.Gauge
	snapshotTime, snapshotJobs, listingSeconds prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: "qstream_produce_" + name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: "qstream_produce_" + name, Help: help})
	}
	return &metrics{
		lines:            counter("lines_total", "Lines of the log that Kafka has acknowledged."),
		bytes:            counter("bytes_total", "Bytes of those lines."),
		snapshotFailures: counter("snapshot_failures_total", "Listings of the server's jobs that failed."),
		markTime:         gauge("current_timestamp_seconds", "When Kafka last had all of the newest log."),
		unreadable:       gauge("unreadable_files", "Logs, or their folder, that cannot be read to the end."),
		snapshotTime:     gauge("snapshot_timestamp_seconds", "When the last snapshot that was sent began."),
		snapshotJobs:     gauge("snapshot_jobs", "Jobs in the last snapshot."),
		listingSeconds:   gauge("snapshot_duration_seconds", "How long the last listing took."),
	}
}
