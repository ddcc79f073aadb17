package processors

import (
	"context"
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

// The records of a job that is queued at midnight on 1 September 2026, UTC, and runs on two CPUs from one to two.

func queued(id int, user string) string {
	return fmt.Sprintf("09/01/2026 00:00:00;Q;%d.h;user=%s queue=workq ctime=1788220800 etime=1788220800 ", id, user)
}

const running = "queue=workq ctime=1788220800 start=1788224400 exec_host=n1/0*2 exec_vnode=(n1:ncpus=2)"

func started(id int, user string) string {
	return fmt.Sprintf("09/01/2026 01:00:00;S;%d.h;user=%s %s Resource_List.ncpus=2 ", id, user, running)
}

func finished(id int, user string) string {
	const ending = "end=1788228000 Exit_status=0 run_count=1"
	return fmt.Sprintf("09/01/2026 02:00:00;E;%d.h;user=%s %s %s", id, user, running, ending)
}

func describeUsage(u schemas.Usage) string {
	return fmt.Sprintf("%s runs %d and queues %d", u.User, u.Running, u.Queued)
}

// site is a broker, and what a controller would write to it.
type site struct {
	*kafkatest.Broker
	t      *testing.T
	source job.Source
	// today is the end of the log that logs appends to.
	today job.Position
	// metrics are those of the processor that was started last.
	metrics *prometheus.Registry
	checks  *selfcheck.Monitor
}

func newSite(t *testing.T) *site {
	t.Parallel()
	broker := kafkatest.Start(t)
	return &site{Broker: broker, t: t, source: broker.Config.Source(), today: fileOf("20260901")}
}

func fileOf(day string) job.Position {
	return job.Position{File: job.FileID(day + "T000000-0123456789abcdef"), Name: day}
}

func (s *site) record(at job.Position, kind wire.Kind, text string) *kgo.Record {
	return s.RawRecord(&wire.Line{Source: s.source, Position: at, Kind: kind, Timezone: "UTC", Text: []byte(text)})
}

// appendTo writes lines at a position, and moves it past them.
func (s *site) appendTo(at *job.Position, lines ...string) {
	var records []*kgo.Record
	for _, line := range lines {
		records = append(records, s.record(*at, wire.KindLine, line))
		at.Offset += int64(len(line)) + 1
	}
	s.Write(records...)
}

func (s *site) logs(lines ...string) { s.appendTo(&s.today, lines...) }

func (s *site) logsInANewerFormat() {
	record := s.record(s.today, wire.KindLine, queued(99, "ada"))
	record.Headers[0] = kgo.RecordHeader{Key: "version", Value: []byte("2")}
	s.Write(record)
}

func (s *site) notify(notice wire.Notice) {
	notice.Source = s.source
	value, err := wire.Encode(notice)
	testenv.Must(s.t, err)
	s.WriteValues(kafka.Snapshots, string(value))
}

func (s *site) startProcessor() *kafkatest.Task {
	s.metrics = prometheus.NewPedanticRegistry()
	s.checks = selfcheck.New(s.source, s.Logged.Logger(), s.metrics, &health.Registry{})
	roster := &policy.Roster{}
	options := Options{
		Roster:   func() *policy.Roster { return roster },
		Settings: SettingsOf(s.Config),
		Bus:      s.Bus,
		Log:      s.Logged.Logger(),
		Metrics:  s.metrics,
		Health:   &health.Registry{},
		Checks:   s.checks,
	}
	return kafkatest.Go(s.t, func(ctx context.Context) error { return Run(ctx, options) })
}

func (s *site) stop(processor *kafkatest.Task) {
	s.t.Helper()
	testenv.Equal(s.t, "the processor's end", processor.Stop(), context.Canceled)
}

func (s *site) committed() int64 {
	next, err := s.Committed(s.t.Context(), kafka.Processors, kafka.Raw, 0)
	testenv.Must(s.t, err)
	return next
}

func (s *site) awaitCommit(next int64) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint("a commit of offset ", next), func() bool { return s.committed() == next })
}

// published describes each message of a public topic.
func published[T any](s *site, topic kafka.Topic, describe func(T) string) (all []string) {
	for _, record := range s.ReadAll(topic) {
		all = append(all, describe(decode[T](s.t, record.Value)))
	}
	return all
}

func (s *site) events() []string {
	describe := func(e schemas.Event) string { return fmt.Sprint(e.Seq, " ", e.Type, " ", e.JobID) }
	return published(s, kafka.Events, describe)
}

func (s *site) documents() []string { return published(s, kafka.Jobs, describeJob) }

func describeJob(j schemas.Job) string {
	return fmt.Sprintf("%d: job %s %s, %v core-hours", j.Seq, j.JobID, j.Outcome, j.CoreHours)
}

// lastUsage is what compaction would leave of the usage topic, by key.
func (s *site) lastUsage() map[string]string {
	last := map[string]string{}
	for _, record := range s.ReadAll(kafka.Usage) {
		last[string(record.Key)] = describeUsage(decode[schemas.Usage](s.t, record.Value))
	}
	return last
}

// awaitUpdate returns the first message of the queue topic that is wanted.
func (s *site) awaitUpdate(what string, wanted func(wire.QueueUpdate) bool) (update wire.QueueUpdate) {
	s.t.Helper()
	testenv.Eventually(s.t, what, func() bool {
		for _, record := range s.ReadAll(kafka.Queue) {
			var err error
			update, err = wire.Decode[wire.QueueUpdate](record.Value)
			testenv.Must(s.t, err)
			if wanted(update) {
				return true
			}
		}
		return false
	})
	return update
}

// metric is the sum of a counter's or gauge's series.
func metric(t *testing.T, registry *prometheus.Registry, name string) (sum float64) {
	families, err := registry.Gather()
	testenv.Must(t, err)
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		for _, series := range family.GetMetric() {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum
}

func (s *site) checkMetrics(want map[string]float64) {
	s.t.Helper()
	for name, value := range want {
		testenv.Equal(s.t, name, metric(s.t, s.metrics, "qstream_process_"+name), value)
	}
}
