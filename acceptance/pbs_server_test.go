//go:build pbs

package acceptance_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/pbstest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// server is a site on a real PBS. Times that these tests measure are logged, and never asserted.
type server struct {
	*site
	*pbstest.PBS
	t       *testing.T
	livedIn bool
}

// onBothServers runs a test on a stock server, and on one with hooks and policies of its own. Flags go to setup.
func onBothServers(t *testing.T, flags string, test func(*testing.T, server)) {
	t.Run("stock", func(t *testing.T) { test(t, newServer(t, false, strings.Fields(flags))) })
	t.Run("lived-in", func(t *testing.T) { test(t, newServer(t, true, strings.Fields(flags+" --guard"))) })
}

func newServer(t *testing.T, livedIn bool, flags []string) server {
	s := server{site: newSite(t).onKafka(), PBS: pbstest.Disposable(t), t: t, livedIn: livedIn}
	s.variables["PBS_CONF_FILE"] = cmp.Or(os.Getenv("PBS_CONF_FILE"), "/etc/pbs.conf")
	s.logs = s.AccountingDir()
	s.set("logs", "", "timezone", "", "gate_dir", filepath.Join(s.dir, "gate"))
	stock := testenv.Read(t, s.schedConfig())
	t.Cleanup(func() { s.configure(func(string) string { return stock }) })
	if livedIn {
		s.makeLivedIn()
	}
	s.run("topology")
	t.Cleanup(func() {
		s.DeleteJobs()
		s.run("setup", "--remove", "--apply")
		s.cycle() // one that was waiting at the gate would write to its folder
	})
	s.run(append([]string{"setup", "--apply"}, flags...)...)
	return s
}

// makeLivedIn gives the server the hooks and policies of testdata/lived-in until the test ends.
func (s server) makeLivedIn() {
	qmgr := func(file string) {
		cmd := exec.Command(filepath.Join(s.Exec, "bin", "qmgr"))
		cmd.Dir = testenv.Testdata("lived-in")
		cmd.Stdin = strings.NewReader(testenv.Read(s.t, filepath.Join(cmd.Dir, file)))
		if output, err := cmd.CombinedOutput(); err != nil || bytes.Contains(output, []byte("Error")) {
			s.t.Errorf("%s: %v\n%s", file, err, output)
		}
	}
	s.t.Cleanup(func() { qmgr("remove.qmgr") })
	qmgr("install.qmgr")
	s.orderStrictly()
	s.checkResource("site_licence")
}

func (s server) schedConfig() string { return filepath.Join(s.Home, "sched_priv", "sched_config") }

// configure edits sched_config until the test ends.
func (s server) configure(edit func(string) string) {
	testenv.Write(s.t, s.schedConfig(), edit(testenv.Read(s.t, s.schedConfig())))
	s.Qmgr("set sched default scheduler_iteration += 0")
}

func (s server) orderStrictly() {
	s.configure(func(text string) string {
		return strings.Replace(text, "\nstrict_ordering: false", "\nstrict_ordering: true", 1)
	})
}

func (s server) checkResource(name string) {
	s.configure(func(text string) string {
		return strings.Replace(text, "\nresources: \"", "\nresources: \""+name+", ", 1)
	})
}

// stopScheduling also waits for the end of a cycle that has begun, since that may still start jobs.
func (s server) stopScheduling() {
	s.t.Helper()
	s.Qmgr("set server scheduling=false")
	s.Await("the cycle has ended", func() bool {
		return !strings.Contains(s.Qmgr("list sched default state"), "scheduling")
	})
}

// qmgrForTest runs directives now, and others when the test has ended and its jobs are gone.
func (s server) qmgrForTest(now []string, afterwards ...string) {
	s.Qmgr(now...)
	s.t.Cleanup(func() {
		s.DeleteJobs()
		s.Qmgr(afterwards...)
	})
}

// signalDaemon signals the process that holds a lock file of PBS_HOME.
func (s server) signalDaemon(lock string, signal syscall.Signal) {
	daemon, err := strconv.Atoi(strings.TrimSpace(testenv.Read(s.t, filepath.Join(s.Home, lock))))
	testenv.Must(s.t, err)
	testenv.Must(s.t, syscall.Kill(daemon, signal))
}

// accepts says whether the server carries out a directive.
func (s server) accepts(directive string) bool {
	_, err := s.Try("root", "qmgr", "-c", directive)
	return err == nil
}

// startAs runs qstream under another account, with a folder of its own. It returns the address of its /readyz.
func (s server) startAs(name string, args ...string) (p *process, address string) {
	account, err := user.Lookup(name)
	testenv.Must(s.t, err)
	uid, _ := strconv.Atoi(account.Uid)
	home, err := os.MkdirTemp("", "qstream-"+name+"-")
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { _ = os.RemoveAll(home) })
	testenv.Must(s.t, os.Chown(home, uid, -1))
	address = testenv.FreeAddress(s.t)
	cmd := s.with("state_dir", home, "listen", address).command(testenv.Binary(s.t), args...)
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	return s.launch(cmd), address
}

func (s server) submit(user string, jobs int, options ...string) (ids []string) {
	for range jobs {
		ids = append(ids, s.Submit(user, options...))
	}
	return ids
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
	done := make(chan struct{})
	result := make(chan time.Duration)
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
