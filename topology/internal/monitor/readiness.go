package monitor

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
)

// readiness says whether each stage can do its work: to people at /readyz, and to Prometheus as a gauge.
type readiness struct{ health *health.Registry }

func (r readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	problems := r.health.All()
	if len(problems) == 0 {
		plainText(w, http.StatusServiceUnavailable, "starting\n")
		return
	}
	status := http.StatusOK
	var report strings.Builder
	for _, stage := range slices.Sorted(maps.Keys(problems)) {
		state := "ok"
		if problem := problems[stage]; problem != nil {
			status = http.StatusServiceUnavailable
			state = problem.Error()
		}
		fmt.Fprintf(&report, "%s: %s\n", stage, state)
	}
	plainText(w, status, report.String())
}

var stageReady = prometheus.NewDesc("qstream_stage_ready",
	"1 if the stage can do its work now, else 0; /readyz has the reason.", []string{"stage"}, nil)

func (readiness) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- stageReady }

func (r readiness) Collect(metrics chan<- prometheus.Metric) {
	for stage, problem := range r.health.All() {
		ready := 0.0
		if problem == nil {
			ready = 1
		}
		metrics <- prometheus.MustNewConstMetric(stageReady, prometheus.GaugeValue, ready, stage)
	}
}
