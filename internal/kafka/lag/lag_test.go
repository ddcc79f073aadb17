package lag

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func newMonitor(b *kafkatest.Broker, groups ...kafka.Group) (*Monitor, *prometheus.Registry) {
	metrics := prometheus.NewRegistry()
	return &Monitor{Groups: groups, Log: b.Logged.Logger(), Metrics: metrics, Health: &health.Registry{}}, metrics
}

// gauges spells the first series of each metric.
func gauges(t *testing.T, metrics *prometheus.Registry) map[string]float64 {
	families, err := metrics.Gather()
	testenv.Must(t, err)
	values := map[string]float64{}
	for _, family := range families {
		series := family.GetMetric()[0]
		name := family.GetName()
		for _, label := range series.GetLabel() {
			name += " " + label.GetName() + "=" + label.GetValue()
		}
		values[name] = series.GetGauge().GetValue()
	}
	return values
}

func TestABacklogAgesUntilTheGroupReachesWhereTheTopicEnded(t *testing.T) {
	t.Parallel()
	var backlog Backlog
	for _, step := range []struct {
		what                   string
		second, committed, end int64
		records, age           int64
	}{
		{"first seen", 100, 0, 10, 10, 0},
		{"stuck", 110, 0, 20, 20, 10},
		{"one short of the goal", 120, 9, 30, 21, 20},
		{"at the goal", 130, 10, 40, 30, 0},
		{"stuck again", 135, 10, 40, 30, 5},
		{"finished", 140, 40, 40, 0, 0},
		{"new work after a rest", 900, 40, 41, 1, 0},
		{"the topic was made again", 910, 40, 2, 0, 0},
	} {
		now := time.Unix(step.second, 0)
		backlog = backlog.update(step.committed, step.end, now)
		got := []int64{backlog.Records, int64(backlog.Age(now).Seconds())}
		testenv.Equal(t, step.what, got, []int64{step.records, step.age})
	}
}

func TestAGroupThatNeverStartedIsBehindByTheWholeTopic(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartPartitioned(t, 3)
	b.WriteValues(kafka.Raw, "a", "b", "c")
	m, _ := newMonitor(b, kafka.Processors)
	_, known := m.Of(kafka.Processors, "hpc1")
	testenv.Equal(t, "known before it runs", known, false)

	running := kafkatest.Go(t, func(ctx context.Context) error { return m.Run(ctx, b.Bus) })
	testenv.Eventually(t, "a report", func() bool { return len(m.Health.All()) > 0 })
	testenv.Equal(t, "health", m.Health.All(), map[string]error{"kafka": nil})
	backlog, _ := m.Of(kafka.Processors, "hpc1")
	testenv.Equal(t, "records", backlog.Records, 3)
	testenv.Equal(t, "the error", running.Stop(), context.Canceled)
}

func TestTheGaugesShowWhatIsNotCommitted(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b", "c")
	b.SetCommitted(kafka.Processors, kafka.Raw, 1)
	m, metrics := newMonitor(b, kafka.Processors)
	m.start(b.Bus)
	testenv.Must(t, m.measureAll(t.Context()))
	backlog, _ := m.Of(kafka.Processors, "hpc1")
	m.setGauges(backlog.since.Add(time.Minute))
	testenv.Equal(t, "the gauges", gauges(t, metrics), map[string]float64{
		"qstream_lag_records partition=0 stage=process": 2,
		"qstream_lag_seconds partition=0 stage=process": 60,
	})
}

func TestIndexersCountOnlyWhereTheyAreConfiguredOrHaveRun(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Jobs, "a", "b")
	isKnown := func(indexing bool) bool {
		m, _ := newMonitor(b, kafka.Indexers)
		m.Indexing = indexing
		m.start(b.Bus)
		testenv.Must(t, m.measureAll(t.Context()))
		_, known := m.Of(kafka.Indexers, "hpc1")
		return known
	}
	testenv.Equal(t, "without OpenSearch", isKnown(false), false)
	testenv.Equal(t, "configured here", isKnown(true), true)
	b.SetCommitted(kafka.Indexers, kafka.Jobs, 1)
	testenv.Equal(t, "run elsewhere", isKnown(false), true)
}

func expectFailure(t *testing.T, b *kafkatest.Broker, want string) {
	t.Helper()
	m, _ := newMonitor(b, kafka.Processors)
	m.start(b.Bus)
	testenv.Contains(t, fmt.Sprint(m.measureAll(t.Context())), want)
	_, known := m.Of(kafka.Processors, "hpc1")
	testenv.Equal(t, "known", known, false)
}

func TestAFailedQuestionIsAnErrorAndNoMeasurement(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.Fail(kmsg.ListOffsets, kerr.UnknownServerError, 1)
	expectFailure(t, b, "cannot ask Kafka for the end of")
	b.Fail(kmsg.OffsetFetch, kerr.UnknownServerError, 1)
	expectFailure(t, b, "cannot ask Kafka how far")
}

func TestAnErrorForOnePartitionIsNotTakenForAMissingCommit(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	raw := b.Fake.TopicInfo(b.Name(kafka.Raw))
	failed := []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: -1, ErrorCode: kerr.UnknownServerError.Code}}
	b.Fake.ControlKey(int16(kmsg.OffsetFetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		response.Groups = []kmsg.OffsetFetchResponseGroup{{
			Group:  b.GroupName(kafka.Processors),
			Topics: []kmsg.OffsetFetchResponseGroupTopic{{Topic: raw.Topic, TopicID: raw.TopicID, Partitions: failed}},
		}}
		return response, nil, true
	})
	expectFailure(t, b, "cannot ask Kafka how far")
}

func TestAnOutageIsLoggedOnceAtItsSecondFailure(t *testing.T) {
	t.Parallel()
	var log kafkatest.Log
	m := Monitor{Log: log.Logger(), Health: &health.Registry{}}
	var warnings []int
	for _, err := range []error{io.EOF, nil, io.EOF, io.EOF, io.EOF} {
		m.reportHealth(err)
		testenv.Equal(t, "health", m.Health.All()["kafka"], err)
		warnings = append(warnings, log.Count("Kafka does not answer"))
	}
	testenv.Equal(t, "warnings so far", warnings, []int{0, 0, 0, 1, 1})
}
