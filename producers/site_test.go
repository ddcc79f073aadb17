package producers

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// site is a folder of logs and a broker.
type site struct {
	t       *testing.T
	broker  *kafkatest.Broker
	options Options
	said    *transcript
	metrics *prometheus.Registry
}

// transcript is a log that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (t *transcript) count(part string) int { return strings.Count(t.String(), part) }

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, broker: kafkatest.Start(t), said: &transcript{}}
	s.options = Options{
		Source: s.broker.Config.Source(),
		Logs:   filepath.Join(t.TempDir(), "accounting"),
		Zone:   time.UTC,
		Bus:    s.broker.Bus,
		Log:    slog.New(slog.NewTextHandler(s.said, nil)),
		Health: &health.Registry{},
	}
	return s
}

// newProcess returns the options of a process that has just started.
func (s *site) newProcess() Options {
	s.metrics = prometheus.NewRegistry()
	options := s.options
	options.Metrics = s.metrics
	options.Checks = selfcheck.New(options.Source, options.Log, s.metrics, options.Health)
	return options
}

func (s *site) once() error { return Once(s.t.Context(), s.newProcess()) }

// open returns a producer whose passes the test makes itself.
func (s *site) open() *producer {
	s.t.Helper()
	p, err := open(s.t.Context(), s.newProcess())
	testenv.Must(s.t, err)
	s.t.Cleanup(p.close)
	return p
}

// pass is a live pass that must reach the end.
func (s *site) pass(p *producer) {
	s.t.Helper()
	p.live.folder.Invalidate()
	mark, err := p.live.pass(s.t.Context())
	testenv.Must(s.t, err)
	testenv.Equal(s.t, "has a mark", mark != nil, true)
}

// background runs work until stop is called, or the test ends.
func (s *site) background(work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan error)
	go func() { ended <- work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			s.t.Errorf("ended with %v", err)
		}
	})
	s.t.Cleanup(stop)
	return stop
}

func (s *site) run() (stop func()) {
	options := s.newProcess()
	return s.background(func(ctx context.Context) error { return Run(ctx, options) })
}

func (s *site) path(name string) string { return filepath.Join(s.options.Logs, name) }

// add appends to a file, as the server does.
func (s *site) add(name, text string) {
	s.t.Helper()
	testenv.Must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	testenv.Must(s.t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	testenv.Must(s.t, err)
}

// addOld is add an hour ago, so that nothing in the file is waited for.
func (s *site) addOld(name, text string) {
	s.t.Helper()
	s.add(name, text)
	s.age(name, time.Hour)
}

func (s *site) age(name string, age time.Duration) {
	s.t.Helper()
	testenv.Must(s.t, os.Chtimes(s.path(name), time.Time{}, time.Now().Add(-age)))
}

func (s *site) lines() (lines []wire.Line) {
	s.t.Helper()
	for _, record := range s.broker.ReadAll(kafka.Raw) {
		line, err := kafka.ReadLine(record)
		testenv.Must(s.t, err)
		lines = append(lines, line)
	}
	return lines
}

// raw is the text in the raw topic. A tail ends in | instead of a newline.
func (s *site) raw() string {
	s.t.Helper()
	var text strings.Builder
	for _, line := range s.lines() {
		text.Write(line.Text)
		if line.Kind == wire.KindTail {
			text.WriteByte('|')
		} else {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// expect waits until the raw topic has as much text as it should, and compares it.
func (s *site) expect(what, want string) {
	s.t.Helper()
	testenv.Eventually(s.t, what, func() bool { return len(s.raw()) >= len(want) })
	testenv.Equal(s.t, what, s.raw(), want)
}

func (s *site) notices() (marks []wire.Mark, parts []wire.SnapshotPart) {
	s.t.Helper()
	for _, record := range s.broker.ReadAll(kafka.Snapshots) {
		notice, err := wire.Decode[wire.Notice](record.Value)
		testenv.Must(s.t, err)
		testenv.Equal(s.t, "source", notice.Source, s.options.Source)
		if notice.Mark != nil {
			marks = append(marks, *notice.Mark)
		} else {
			parts = append(parts, *notice.Snapshot)
		}
	}
	return marks, parts
}

func (s *site) metric(name string) float64 {
	s.t.Helper()
	families, err := s.metrics.Gather()
	testenv.Must(s.t, err)
	for _, family := range families {
		if family.GetName() == "qstream_produce_"+name {
			return family.Metric[0].GetCounter().GetValue() + family.Metric[0].GetGauge().GetValue()
		}
	}
	s.t.Fatalf("there is no metric %s", name)
	return 0
}

var (
	records = testenv.Records
	gzipped = testenv.Gzipped
)
