//go:build pbs

package acceptance_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// server is a site on a real PBS. Times that these tests measure are logged, and never asserted.
type server struct {
	*site
	*testenv.PBS
	t *testing.T
}

func newServer(t *testing.T, flags ...string) server {
	s := server{newSite(t).onKafka(), testenv.DisposablePBS(t), t}
	s.variables["PBS_CONF_FILE"], s.logs = cmp.Or(os.Getenv("PBS_CONF_FILE"), "/etc/pbs.conf"), s.AccountingDir()
	s.set("logs", "", "timezone", "", "state_dir", "", "gate_dir", filepath.Join(s.dir, "gate"))
	s.run("topology")
	s.run(append([]string{"setup", "--apply"}, flags...)...)
	t.Cleanup(func() { s.DeleteJobs(); s.run("setup", "--remove", "--apply") })
	return s
}

func (s server) submit(user string, jobs int, options ...string) (ids []string) {
	for range jobs {
		ids = append(ids, s.Submit(user, options...))
	}
	return ids
}

// record is a line of the log, which tests read to spare the server's ports.
type record struct{ kind, id, user, text string }

func (s server) records() (records []record) {
	files, _ := filepath.Glob(filepath.Join(s.logs, "*"))
	for _, file := range files {
		for line := range strings.Lines(testenv.Read(s.t, file)) {
			if parts := strings.SplitN(line, ";", 4); len(parts) == 4 {
				user, _, _ := strings.Cut(strings.TrimPrefix(parts[3], "user="), " ")
				records = append(records, record{parts[1], parts[2], user, parts[3]})
			}
		}
	}
	return records
}

// starts waits for the next n starts after an action.
func (s server) starts(n int, action func()) (started []record) {
	s.t.Helper()
	before := len(s.records())
	action()
	testenv.Eventually(s.t, fmt.Sprint(n, " starts"), func() bool {
		started = slices.DeleteFunc(s.records()[before:], func(r record) bool { return r.kind != "S" || strings.Contains(r.id, "[]") })
		return len(started) >= n
	})
	return started[:n]
}

func usersOf(records []record) string {
	counts := map[string]int{}
	for _, r := range records {
		counts[r.user]++
	}
	return fmt.Sprint(counts)
}

// awaitRungs waits until the last alter of each job has given it a rung: first, and so on upwards.
func (s server) awaitRungs(first int, ids ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("rungs from %d on %.100s", first, fmt.Sprint(ids)), func() bool {
		last := map[string]string{}
		for _, r := range s.records() {
			if r.kind == "a" {
				last[r.id] = r.text
			}
		}
		for i, id := range ids {
			if !slices.Contains(strings.Fields(last[id]), fmt.Sprint("Resource_List.jobs_running=", first+i)) {
				return false
			}
		}
		return true
	})
}

// occupy starts jobs of one CPU for each user, in order.
func (s server) occupy(alice, bob, carol, dave int) (running map[string][]string) {
	running = map[string][]string{}
	s.starts(alice+bob+carol+dave, func() {
		for user, jobs := range map[string]int{"alice": alice, "bob": bob, "carol": carol, "dave": dave} {
			running[user] = s.submit(user, jobs)
		}
	})
	return running
}

// slowestQstat asks as another user, once a second, for as long as work takes.
func (s server) slowestQstat(work func()) (slowest time.Duration) {
	done, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		for {
			began := time.Now()
			if _, err := s.Try("dave", "qstat", "-B"); err != nil {
				s.t.Error("qstat -B:", err)
			}
			slowest = max(slowest, time.Since(began))
			select {
			case <-done:
				result <- slowest
				return
			case <-time.After(time.Second):
			}
		}
	}()
	work()
	close(done)
	return <-result
}

func (s server) timed(what string, work func()) {
	s.t.Helper()
	began := time.Now()
	work()
	s.t.Logf("%s: %s", what, time.Since(began).Round(10*time.Millisecond))
}
