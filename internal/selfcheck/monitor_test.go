package selfcheck

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var (
	ours   = job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	theirs = job.Source{Cluster: "hpc2", Scheduler: "pbs"}
	short  = wire.Check{Stage: "opensearch", Findings: []wire.Finding{{Problem: "it is short", Remedy: "replay"}}}
)

func newMonitor(log *kafkatest.Log) *Monitor {
	return New(ours, log.Logger(), prometheus.NewRegistry(), &health.Registry{})
}

func exchange(t *testing.T, m *Monitor, broker *kafkatest.Broker, listens bool) *kafkatest.Task {
	return kafkatest.Go(t, func(ctx context.Context) error { return m.Exchange(ctx, broker.Bus, listens) })
}

func TestAFindingIsLoggedOnceAndShownUntilItsCheckIsTooOld(t *testing.T) {
	t.Parallel()
	var log kafkatest.Log
	metrics := prometheus.NewRegistry()
	m := New(ours, log.Logger(), metrics, &health.Registry{})
	m.Report(theirs, short)
	m.Report(theirs, short)
	shown := m.show(nil)
	testenv.Equal(t, "warnings", log.Count("it is short"), 1)
	testenv.Equal(t, "health", fmt.Sprint(m.health.All()), "map[history:hpc2/pbs: it is short; replay]")
	families, err := metrics.Gather()
	testenv.Must(t, err)
	testenv.Equal(t, "the metric", families[0].Metric[0].GetGauge().GetValue(), 1)

	m.results[subject{theirs, short.Stage}] = Result{Source: theirs, Check: short, at: time.Now().Add(-2 * life)}
	m.show(shown)
	testenv.Equal(t, "health afterwards", m.health.All()[healthName], nil)
	families, err = metrics.Gather()
	testenv.Must(t, err)
	testenv.Equal(t, "metrics afterwards", len(families), 0)
}

func TestOtherProcessesLearnOfAFindingAndShowOnlyTheirOwnSources(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	sink, page := newMonitor(&kafkatest.Log{}), newMonitor(&kafkatest.Log{})
	exchange(t, sink, broker, false)
	exchange(t, page, broker, true)
	sink.Report(ours, short)
	sink.Report(theirs, short)
	testenv.Eventually(t, "both checks", func() bool { return len(page.Results()) == 2 })
	page.show(nil)
	testenv.Equal(t, "health", fmt.Sprint(page.health.All()), "map[history:hpc1/pbs: it is short; replay]")

	latest, err := Latest(t.Context(), broker.Bus, theirs)
	testenv.Must(t, err)
	testenv.Equal(t, "checks", len(latest), 1)
	testenv.Equal(t, "the check", latest[0].Check, short)
}

func TestAStageGoesOnIfItMayNotPublish(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	broker.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed, -1)
	var log kafkatest.Log
	m := newMonitor(&log)
	task := exchange(t, m, broker, false)
	m.Report(ours, short)
	testenv.Eventually(t, "a warning", func() bool { return strings.Contains(log.String(), "cannot see the checks") })
	testenv.Equal(t, "the end", task.Stop(), context.Canceled)
}
