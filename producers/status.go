package producers

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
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
	log     *slog.Logger
	metrics *metrics
	health  *health.Registry

	mu   sync.Mutex
	said recent.Set[remark]
	// unread is each follower's latest error, and warned the lines of all of them.
	unread map[string]error
	warned map[string]bool
	// obstacle is what keeps the live follower from the log's end. While writes are stalled, health shows that instead.
	obstacle      error
	stalledWrites int
	// unconverted are the files that wait for someone to convert them. Health shows them if nothing is worse.
	unconverted error
}

// remark is something that is said of a file.
type remark struct{ message, file string }

func newStatus(log *slog.Logger, registry prometheus.Registerer, readiness *health.Registry) *status {
	return &status{log: log, metrics: newMetrics(registry), health: readiness, unread: map[string]error{}}
}

// reportUnread records a follower's problems, one to a line of the error. Both followers can meet the same one.
func (s *status) reportUnread(follower string, problems error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if problems == nil && s.unread[follower] == nil {
		return
	}
	s.unread[follower] = problems
	present := map[string]bool{}
	for _, err := range s.unread {
		if err == nil {
			continue
		}
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			present[problem] = true
		}
	}
	for problem := range present {
		if !s.warned[problem] {
			s.log.Warn("cannot read a log; it is read as soon as it can be", "error", problem)
		}
	}
	s.warned = present
	s.metrics.unreadable.Set(float64(len(present)))
}

// setHealth records what keeps the live follower from the log's end, or nil.
func (s *status) setHealth(problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.obstacle = problem
	s.showHealth()
}

// setUnconverted records the files that are in a form which is not read, or nil.
func (s *status) setUnconverted(problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unconverted = problem
	s.showHealth()
}

func (s *status) showHealth() {
	if s.stalledWrites == 0 {
		s.health.Set(stageName, cmp.Or(s.obstacle, s.unconverted))
	}
}

// troubles has the first few of all that keeps logs from being read.
func (s *status) troubles() []string {
	const most = 5
	s.mu.Lock()
	defer s.mu.Unlock()
	troubles := slices.Sorted(maps.Keys(s.warned))
	if s.unconverted != nil {
		troubles = append(troubles, strings.Split(s.unconverted.Error(), "\n")...)
	}
	if len(troubles) > most {
		return append(troubles[:most], fmt.Sprintf("and %d more", len(troubles)-most))
	}
	return troubles
}

// awaitKafka runs a write, and reports an outage for as long as the write hangs.
func (s *status) awaitKafka(write func() error) error {
	stalled := make(chan struct{})
	slow := time.AfterFunc(slowKafka, func() {
		s.beginStall()
		close(stalled)
	})
	err := write()
	if inTime := slow.Stop(); !inTime {
		<-stalled // or the stall could end before it has begun
		s.endStall(err)
	}
	return err
}

func (s *status) beginStall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalledWrites++
	if s.stalledWrites == 1 {
		s.log.Warn(errNoAnswer.Error())
		s.health.Set(stageName, errNoAnswer)
	}
}

func (s *status) endStall(outcome error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalledWrites--
	if s.stalledWrites == 0 && outcome == nil {
		s.log.Info("the brokers acknowledge writes again")
		s.showHealth()
	}
}

func (s *status) noteIgnored(file logfile.Finding) {
	const message = "ignoring a file among the logs"
	if s.isNew(remark{message, file.Name}) {
		s.log.Info(message, "file", file.Name, "reason", file.Why)
	}
}

func (s *status) noteLost(name string) {
	const message = "Kafka has deleted lines of a log that is not among the logs; put it back, and it is sent again"
	if s.isNew(remark{message, name}) {
		s.log.Warn(message, "file", name)
	}
}

func (s *status) isNew(r remark) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.said.Has(r) {
		return false
	}
	s.said.Add(r, maxRemembered)
	return true
}
