package processors

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// scrape gives each series as its labels' values, in the order of their names, and its value.
func scrape(t *testing.T, registry *prometheus.Registry) (series []string) {
	families, err := registry.Gather()
	testenv.Must(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			series = append(series, fmt.Sprint(strings.Join(labels, " "), " ", metric.GetGauge().GetValue()))
		}
	}
	return series
}

func TestUsageMetricsShowOnlyWhatIsHeldNow(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	m := newMetrics(registry)
	east := job.Source{Cluster: "east", Scheduler: "pbs"}
	west := job.Source{Cluster: "west", Scheduler: "pbs"}

	m.usage.set(east, job.Usage{User: "ada", Running: 2, Resources: map[string]float64{"ncpus": 8, "ngpus": 1}})
	m.usage.set(east, job.Usage{User: "bob", Queued: 1})
	m.usage.set(west, job.Usage{User: "ada", Running: 1})

	m.usage.set(east, job.Usage{User: "ada", Running: 1, Queued: 3, Resources: map[string]float64{"ncpus": 4}})
	m.usage.set(east, job.Usage{User: "bob"})
	m.forget(west)
	testenv.Equal(t, "the series", scrape(t, registry), []string{
		"east pbs queued ada 3", "east pbs running ada 1", "east pbs suspended ada 0", "east ncpus pbs ada 4",
	})
}
