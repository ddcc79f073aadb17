package qalter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// standIns are PBS's commands. Each alter adds "ID SETTINGS" to the file alters. It hangs while there is
// a file frozen, and fails with the status in status.ID or status.all. qmgr lists the file settings,
// adds requests for a cycle to the file cycles, and answers the check of rights with the status in rights.
var standIns = map[string]string{
	"qalter": `echo "$3 $2" >>alters
while [ -e frozen ]; do sleep 0.01; done
exit $(cat "status.$3" status.all 2>/dev/null | head -n 1)`,
	"pbs_tclsh": `while read -r verb id resource value; do
case "$verb $id" in
"connect ") echo 'qstream 0';;
"alter "[0-9]*) echo "$id $resource=$value" >>alters; echo 'qstream 0';;
esac; done`,
	"qmgr": `case "$2" in
unset*) exit $(cat rights);;
set*) echo "$2" >>cycles;;
*) cat settings;;
esac`,
	"qselect": "",
}

const serverSettings = `Server pbs1
    job_sort_formula = -jobs_running
Queue workq
    started = True
Queue stopped
    started = False
Sched default
    scheduling = True
`

// site is a sink's options, with stand-ins for PBS, and after start a broker on which the test plays the processor.
type site struct {
	Options
	t      *testing.T
	dir    string
	broker *kafkatest.Broker
	serial int64
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t, dir: t.TempDir()}
	roster := &policy.Roster{}
	s.Options = Options{
		Roster:  func() *policy.Roster { return roster },
		Source:  job.Source{Cluster: "hpc1", Scheduler: "pbs"},
		Policy:  config.Default().Policy(),
		Gate:    config.Gate{Dir: config.Path(filepath.Join(s.dir, "gate"))},
		PBS:     pbs.Options{Exec: s.dir, StateDir: filepath.Join(s.dir, "state"), CallsPerMinute: 300},
		Server:  "pbs1",
		Health:  &health.Registry{},
		Log:     slog.New(slog.DiscardHandler),
		Metrics: prometheus.NewRegistry(),
	}
	s.Checks = selfcheck.New(s.Source, s.Log, s.Metrics, s.Health)
	for name, script := range standIns {
		s.write("bin/"+name, "#!/bin/sh\ncd "+s.dir+"\n"+script)
	}
	s.write("settings", serverSettings)
	s.write("rights", "170")
	s.write("alters", "")
	s.write("cycles", "")
	return s
}

func (s *site) write(name, text string) { testenv.Write(s.t, filepath.Join(s.dir, name), text) }

func (s *site) remove(name string) { testenv.Must(s.t, os.Remove(filepath.Join(s.dir, name))) }

func (s *site) lines(name string) []string {
	text := testenv.Read(s.t, filepath.Join(s.dir, name))
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
}

// start returns when the sink reads the queue topic. It runs until stop is called, or the test ends.
func (s *site) start() (stop func()) {
	s.broker = kafkatest.Start(s.t)
	s.Bus = s.broker.Bus
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := Run(ctx, s.Options); !errors.Is(err, context.Canceled) {
			s.t.Errorf("the sink ended with %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	s.t.Cleanup(stop)
	testenv.Eventually(s.t, "a request for a copy", func() bool { return len(s.broker.ReadAll(kafka.Snapshots)) > 0 })
	return stop
}

// send makes the first update a whole copy. Unless an update says otherwise, it stays current for the whole test.
// Its offset in the log is its serial number.
func (s *site) send(update wire.QueueUpdate) {
	s.serial++
	update.Source = s.Source
	update.Serial = s.serial
	update.Reset = s.serial == 1
	update.Progress.Position = job.Position{Name: "20200101", Offset: s.serial}
	if update.Progress.Current.IsZero() {
		update.Progress.Current = time.Now().Add(time.Hour)
	}
	value, err := wire.Encode(update)
	testenv.Must(s.t, err)
	s.broker.Write(s.broker.Record(kafka.Queue, s.Source, "", value))
}

// awaitAlters expects these to be all alters so far, each spelled ID=RUNG.
func (s *site) awaitAlters(want ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint("the alters ", want), func() bool { return len(s.lines("alters")) >= len(want) })
	var got []string
	for _, line := range s.lines("alters") {
		got = append(got, strings.Replace(line, " jobs_running", "", 1))
	}
	testenv.Equal(s.t, "alters", got, want)
}

// awaitHealth takes a part of a stage's problem, or "<nil>".
func (s *site) awaitHealth(stage, part string) {
	s.t.Helper()
	testenv.Eventually(s.t, stage+" to report "+part, func() bool {
		problem, isReported := s.Health.All()[stage]
		return isReported && strings.Contains(fmt.Sprint(problem), part)
	})
}

// queued returns jobs that have the resource's default.
func queued(user string, ids ...string) (jobs []job.Live) {
	for _, id := range ids {
		unranked := job.Amounts{{Name: "jobs_running", Value: policy.Unranked}}
		jobs = append(jobs, job.Live{ID: id, User: user, Queue: "workq", State: job.Queued, Resources: unranked})
	}
	return jobs
}

func running(user string, count int) []job.Usage { return []job.Usage{{User: user, Running: count}} }
