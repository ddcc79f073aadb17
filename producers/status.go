package producers

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	stageName = "produce"
	// A write that takes this long is an outage.
	slowKafka = 5 * time.Second
	// Temporary files have ever new names, and must not fill the memory.
	maxRemembered = 20_000
)

var errNoAnswer = errors.New("the brokers do not acknowledge writes; the lines wait in the log until they do")

// status tells the log, the metrics and the health check how the producer fares. It says each thing once.
type status struct {
	env stage.Env

	lines, bytes, snapshotFailures                        prometheus.Counter
	marked, unreadable, listed, snapshotJobs, listingTime prometheus.Gauge

	listingFails bool

	mu       sync.Mutex
	said     map[string]bool
	problems map[string]error
	failing  map[string]bool
	obstacle error
	stalled  int
}

func newStatus(env stage.Env) *status {
	metrics := promauto.With(env.Metrics)
	counter := func(name, help string) prometheus.Counter {
		return metrics.NewCounter(prometheus.CounterOpts{Name: "qstream_produce_" + name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return metrics.NewGauge(prometheus.GaugeOpts{Name: "qstream_produce_" + name, Help: help})
	}
	return &status{
		env: env, said: map[string]bool{}, problems: map[string]error{},
		lines:            counter("lines_total", "Lines of the log that Kafka has acknowledged."),
		bytes:            counter("bytes_total", "Bytes of those lines."),
		snapshotFailures: counter("snapshot_failures_total", "Listings of the server's jobs that failed."),
		marked:           gauge("current_timestamp_seconds", "When Kafka last had all of the newest log."),
		unreadable:       gauge("unreadable_files", "Logs, or their folder, that cannot be read to the end."),
		listed:           gauge("snapshot_timestamp_seconds", "When the last snapshot that was sent began."),
		snapshotJobs:     gauge("snapshot_jobs", "Jobs in the last snapshot."),
		listingTime:      gauge("snapshot_duration_seconds", "How long the last listing took."),
	}
}

func (s *status) countLines(records []*kgo.Record) {
	size := 0
	for _, record := range records {
		size += len(record.Value)
	}
	s.lines.Add(float64(len(records)))
	s.bytes.Add(float64(size))
}

// report records a follower's problems, one to a line of the error.
func (s *status) report(follower string, problems error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if problems == nil && s.problems[follower] == nil {
		return
	}
	s.problems[follower] = problems
	now := map[string]bool{}
	for _, err := range s.problems {
		if err != nil {
			for problem := range strings.SplitSeq(err.Error(), "\n") {
				now[problem] = true
			}
		}
	}
	for problem := range now {
		if !s.failing[problem] {
			s.env.Log.Warn("cannot read a log; it is read as soon as it can be", "error", problem)
		}
	}
	s.failing = now
	s.unreadable.Set(float64(len(now)))
}

// setHealth records what keeps the live follower from the log's end, or nil.
func (s *status) setHealth(problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.obstacle = problem
	if s.stalled == 0 {
		s.env.Health.Set(stageName, problem)
	}
}

// awaitKafka runs a write, and reports an outage for as long as the write hangs.
func (s *status) awaitKafka(write func() error) error {
	slow := time.AfterFunc(slowKafka, func() { s.addStalled(1, true) })
	err := write()
	if !slow.Stop() {
		s.addStalled(-1, err == nil)
	}
	return err
}

func (s *status) addStalled(writes int, say bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.stalled += writes; {
	case s.stalled == 1 && writes > 0:
		s.env.Log.Warn(errNoAnswer.Error())
		s.env.Health.Set(stageName, errNoAnswer)
	case s.stalled == 0 && say:
		s.env.Log.Info("the brokers acknowledge writes again")
		s.env.Health.Set(stageName, s.obstacle)
	}
}

// reportSnapshot speaks only when listings begin to fail, or work again.
func (s *status) reportSnapshot(mark wire.Mark, jobs int, took time.Duration, failure error) {
	s.listingTime.Set(took.Seconds())
	switch {
	case failure != nil && !s.listingFails:
		s.env.Log.Warn("cannot list the server's jobs, so holds and releases go unnoticed; retrying until it works", "error", failure)
	case failure == nil && s.listingFails:
		s.env.Log.Info("listing the server's jobs works again")
	}
	if s.listingFails = failure != nil; s.listingFails {
		s.snapshotFailures.Inc()
		return
	}
	s.listed.Set(float64(mark.Time.Unix()))
	s.snapshotJobs.Set(float64(jobs))
}

func (s *status) noteIgnored(file logfile.Finding) {
	if s.isNew("ignored", file.Name) {
		s.env.Log.Info("ignoring a file among the logs", "file", file.Name, "reason", file.Why)
	}
}

func (s *status) warnOnce(message, file string) {
	if s.isNew(message, file) {
		s.env.Log.Warn(message, "file", file)
	}
}

func (s *status) isNew(message, file string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := message + "\n" + file
	if s.said[key] {
		return false
	}
	if len(s.said) >= maxRemembered {
		clear(s.said)
	}
	s.said[key] = true
	return true
}
