//go:build pbs

package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestPBSTheGateIsHealthyOnlyWhileItWorks(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		testenv.Contains(t, s.run("doctor", "--gate"), "no sink is at work")
		address := testenv.FreeAddress(t)
		s.with("listen", address).start("run", "--gate")
		expect := func(status int, text string) {
			t.Helper()
			awaitReadyz(t, address, text)
			finding := strings.Replace(text, "gate: ok", "ok    gate", 1)
			testenv.Contains(t, s.start("doctor", "--gate").expect(status), finding)
		}
		expect(0, "gate: ok")

		// The cycle must not wait for the line of a script that cannot be run.
		script := filepath.Join(s.Home, "sched_priv", "qstream_gate")
		testenv.Must(t, os.Chmod(script, 0o644))
		time.Sleep(2 * time.Second) // a start just after a passage is no evidence
		t.Log("a cycle with a script that cannot be run took", s.cycle())
		s.occupy(12, 0, 0, 0)
		expect(1, "its cycles do not pass the gate")
		testenv.Must(t, os.Chmod(script, 0o755))
		s.cycle()
		expect(0, "gate: ok")

		const slowHook = "import pbs, time\nif pbs.event().requestor != 'Scheduler':\n    time.sleep(1.2)\n"
		hook := s.file("slow.py", slowHook)
		s.Qmgr("create hook slow event=modifyjob", "import hook slow application/x-python default "+hook)
		defer s.accepts("delete hook slow") // a failure must not slow other tests
		for range 4 {
			s.awaitGate()
			s.Submit("bob")
			time.Sleep(time.Second)
		}
		expect(1, "timed out at the gate")
		s.Qmgr("delete hook slow")
		for range 10 {
			s.cycle()
		}
		expect(0, "gate: ok")

		s.signalDaemon("sched_priv/sched.lock", syscall.SIGSTOP)
		defer s.signalDaemon("sched_priv/sched.lock", syscall.SIGCONT)
		s.Submit("carol")
		expect(1, "has been Scheduling for")
	})
}

func TestPBSTheGateServesEveryScheduler(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		s.Qmgr("create sched second partition=p2", "set sched second sched_host="+s.Server)
		for _, folder := range []string{"sched_priv", "sched_logs"} {
			copied := filepath.Join(s.Home, folder+"_second")
			testenv.Must(t, os.CopyFS(copied, os.DirFS(filepath.Join(s.Home, folder))))
			defer os.RemoveAll(copied)
		}
		defer s.Qmgr("delete sched second")
		second := s.launch(s.command(filepath.Join(s.Exec, "sbin", "pbs_sched"), "-N", "-I", "second"))
		defer second.kill()
		s.Qmgr("set sched second scheduling=true")
		s.Await("the second scheduler", func() bool {
			return strings.Contains(s.Qmgr("list sched second state"), "idle")
		})

		s.Qmgr("set sched second job_sort_formula_threshold=0")
		before := s.settings()
		testenv.Contains(t, s.fail(1, "setup", "--gate", "--apply"), "unset sched second job_sort_formula_threshold")
		testenv.Equal(t, "the settings after a refusal", s.settings(), before)

		s.Qmgr("unset sched second job_sort_formula_threshold", `set sched second job_sort_formula="ncpus"`)
		s.run("setup", "--gate", "--apply")
		testenv.Contains(t, s.Qmgr("list sched"), "= -jobs_running", "= (ncpus) + 2048*(-jobs_running)")
		s.start("run", "--gate")
		s.awaitGate()
		testenv.Contains(t, s.run("doctor", "--gate"),
			"ok    gate        a cycle of scheduler default",
			"ok    gate        a cycle of scheduler second")
		s.run("setup", "--remove", "--apply")
		testenv.Contains(t, s.Qmgr("list sched second job_sort_formula"), "= ncpus")
		config := testenv.Read(t, filepath.Join(s.Home, "sched_priv_second", "sched_config"))
		if strings.Contains(config, "qstream") {
			t.Error("the second scheduler still names the gate")
		}
	})
}

// The earlier gate was a hook that deferred starts for as long as the file "acknowledged" was kept fresh.
func TestPBSAnUpgradeSilencesTheEarlierGateAndSetupRemovesIt(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		before := s.Qmgr("list queue @default queue_type") + s.Qmgr("print hook")
		const earlierGate = "import os, pbs\nif os.path.exists(%q):\n    pbs.event().reject('deferred')\n"
		hook := s.file("gate.py", fmt.Sprintf(earlierGate, filepath.Join(s.get("gate_dir"), "acknowledged")))
		s.Qmgr("create hook qstream_gate event=runjob",
			"import hook qstream_gate application/x-python default "+hook,
			"create queue qstream_gate queue_type=execution,started=false,enabled=true")
		s.Submit("daemon", "-q", "qstream_gate")

		s.start("run", "--gate")
		s.awaitGate()
		s.occupy(2, 2, 0, 0)
		testenv.Equal(t, "the parked job's usage", s.liveUsage()["daemon"].User, "")
		testenv.Contains(t, s.start("doctor", "--gate").expect(1), "an earlier release's gate", "setup --gate --apply")
		s.run("setup", "--gate", "--apply")
		testenv.Equal(t, "queues and hooks", s.Qmgr("list queue @default queue_type")+s.Qmgr("print hook"), before)
		testenv.Contains(t, s.run("doctor", "--gate"), "ok    gate")
	})
}
