package qalter

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type sinkMetrics struct {
	alters       *prometheus.CounterVec
	due, current prometheus.Gauge
}

func newSinkMetrics(registry prometheus.Registerer) sinkMetrics {
	factory := promauto.With(registry)
	return sinkMetrics{
		alters: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "qstream_qalter_alters_total", Help: "Alters, by their result.",
		}, []string{"result"}),
		due: factory.NewGauge(prometheus.GaugeOpts{
			Name: "qstream_qalter_due_alters", Help: "Waiting jobs whose values have yet to be written.",
		}),
		current: factory.NewGauge(prometheus.GaugeOpts{
			Name: "qstream_qalter_current_timestamp_seconds", Help: "The time of the state that the sink acts on.",
		}),
	}
}

// setCurrent gives 0 for the zero time.
func (m sinkMetrics) setCurrent(current time.Time) {
	m.current.Set(float64(max(current.UnixMilli(), 0)) / 1000)
}

type gateMetrics struct {
	wakeUps prometheus.Counter
	waited  *prometheus.GaugeVec
}

func newGateMetrics(registry prometheus.Registerer) gateMetrics {
	factory := promauto.With(registry)
	return gateMetrics{
		wakeUps: factory.NewCounter(prometheus.CounterOpts{
			Name: "qstream_gate_wakeups_total", Help: "Scheduling cycles that the sink has asked for.",
		}),
		waited: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "qstream_gate_wait_seconds", Help: "How long a scheduler's latest cycle waited at the gate.",
		}, []string{"sched"}),
	}
}
