//go:build pbs

package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// awaitGate waits until the sink acknowledges the whole log.
func (s server) awaitGate() {
	s.t.Helper()
	testenv.Eventually(s.t, "the gate", s.acknowledgesAll)
}

// cycle runs a scheduling cycle, and returns how long the scheduler's log says that it took.
func (s server) cycle() time.Duration {
	s.t.Helper()
	log := filepath.Join(s.Home, "sched_logs", time.Now().Format("20060102"))
	before := len(testenv.Read(s.t, log))
	s.Qmgr("set server scheduling=true")
	span := regexp.MustCompile(`(?s) ([0-9:.]+);[^\n]*Starting Scheduling Cycle.*? ([0-9:.]+);[^\n]*Leaving Scheduling Cycle`)
	var stamps []string
	testenv.Eventually(s.t, "a cycle", func() bool {
		stamps = span.FindStringSubmatch(testenv.Read(s.t, log)[before:])
		return stamps != nil
	})
	began, _ := time.Parse(time.TimeOnly, stamps[1])
	ended, _ := time.Parse(time.TimeOnly, stamps[2])
	return ended.Sub(began).Round(time.Millisecond)
}

func awaitReadyz(t *testing.T, address, text string) {
	t.Helper()
	testenv.Eventually(t, "/readyz to say "+text, func() bool { return strings.Contains(get(address, "/readyz"), text) })
}

// Without the gate, each of these slots would go to the user who was behind before the end.
func TestPBSTheGateGivesEachSlotToWhoeverRunsLeastAfterTheEnd(t *testing.T) {
	onBothServers(t, "--gate --guard", func(t *testing.T, s server) {
		s.start("run", "--gate")
		running := s.occupy(4, 4, 4, 0)
		for _, user := range []string{"alice", "bob", "carol"} {
			s.submit(user, 3)
		}
		s.awaitGate()
		for i, user := range []string{"carol", "bob", "carol", "bob"} {
			started := s.starts(1, func() { s.Run("qdel", running[user][i]) })
			testenv.Equal(t, "the start after an end", started[0].user, user)
		}
	})
}

func TestPBSTheGateFailsOpenAndComesBack(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		program := s.file("qstream", "#!") // a copy that can be uninstalled
		testenv.Write(t, program, testenv.Read(t, testenv.Binary(t)))
		s.launch(s.command(program, "setup", "--gate", "--apply")).expect(0)
		broker := testenv.PrivateKafka(t, testenv.KafkaOptions{})
		qstream := s.set("brokers", broker.Brokers[0]).start("run", "--gate")
		rename := func(from, to string) { testenv.Must(t, os.Rename(from, to)) }
		running := s.occupy(6, 6, 0, 0)
		s.submit("alice", 8)
		bob := s.submit("bob", 8)

		for i, fault := range []struct {
			name        string
			cause, mend func()
		}{
			{"qstream killed", func() { qstream.kill() }, func() { qstream = s.start("run", "--gate") }},
			{"qstream frozen", func() { qstream.signal(syscall.SIGSTOP) }, func() { qstream.signal(syscall.SIGCONT) }},
			{"Kafka stopped", broker.Kill, broker.Start},
			{"qstream uninstalled", func() { rename(program, program+".gone") }, func() { rename(program+".gone", program) }},
		} {
			s.awaitGate()
			fault.cause()
			failed := time.Now()
			s.Run("qalter", "-N", "renamed", bob[7]) // a record for the gate to wait for
			first := s.cycle()
			time.Sleep(time.Until(failed.Add(3 * time.Second)))
			s.Run("qalter", "-N", "renamed", bob[7])
			t.Logf("%s: the next cycle took %s, and one after 3 s %s", fault.name, first, s.cycle())
			if outcome := s.gateDir().Passage("default").Outcome(); outcome == gate.TimedOut {
				t.Errorf("%s: a cycle after 3 s still waited", fault.name)
			}
			// Alice's job is the older, so she wins on the old rungs and the new.
			s.starts(1, func() { s.Run("qdel", running["alice"][i]) })

			fault.mend()
			s.awaitGate()
			started := s.starts(1, func() { s.Run("qdel", running["bob"][i]) })
			testenv.Equal(t, "the start after "+fault.name, started[0].user, "bob")
		}
	})
}

func TestPBSArraysTakeTurns(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.borrow([]string{"set queue workq Priority=50"}, "unset queue workq Priority")
		s.start("run", "--gate")
		wide := s.starts(1, func() { s.Submit("dave", "-l", "ncpus=3") })[0].id
		running := s.occupy(0, 0, 0, 9)["dave"]
		for _, user := range []string{"alice", "bob", "carol"} {
			s.awaitRungs(0, s.Submit(user, "-J", "1-20"))
		}
		s.awaitGate()
		var started []record
		for _, id := range running[:6] {
			started = append(started, s.starts(1, func() { s.Run("qdel", id) })...)
		}
		testenv.Equal(t, "slots that come free one by one", usersOf(started), "map[alice:2 bob:2 carol:2]")

		// One cycle gives its slots to one array, and the next ones make up for it.
		together := s.starts(3, func() { s.Run("qdel", wide) })
		t.Log("three slots in one cycle:", usersOf(together))
		for _, id := range running[6:] {
			if next := s.starts(1, func() { s.Run("qdel", id) })[0]; next.user == together[0].user {
				t.Errorf("%s went on taking slots", next.user)
			}
		}
	})
}

func TestPBSTheGateRespectsAdministrators(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		qstream, running := s.start("run", "--gate"), s.occupy(6, 6, 0, 0)
		waiting := s.submit("alice", 2)
		s.awaitGate()
		s.stopScheduling()
		s.Run("qdel", running["bob"][:3]...)
		s.awaitRungs(0, s.Submit("carol")) // it overtakes, so the sink asks for a cycle
		s.starts(1, func() { s.Run("qrun", "-H", s.Server, waiting[0]) })
		time.Sleep(3 * time.Second)
		qstream.signal(syscall.SIGSTOP)
		s.starts(1, func() { s.Run("qrun", waiting[1]) })
		qstream.signal(syscall.SIGCONT)
		testenv.Contains(t, s.Qmgr("list server scheduling"), "False")
		testenv.Equal(t, "the start", s.starts(1, func() { s.Qmgr("set server scheduling=true") })[0].user, "carol")
	})
}

func TestPBSALongQueueNeverStopsTheScheduler(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.stopScheduling()
		for _, user := range []string{"alice", "bob", "carol", "dave"} {
			for range 500 {
				s.As(user, "qsub", "-k", "oe", "-l", "walltime=60", "--", "/bin/sleep", "1")
			}
		}
		s.start("run", "--gate")
		s.awaitGate()
		s.Qmgr("set server scheduling=true")
		for range 3 {
			t.Log("100 starts:", usersOf(s.starts(100, func() {})))
		}
		testenv.Contains(t, s.run("doctor", "--gate"), "ok    gate")
	})
}

func TestPBSAMixedWorkloadNeitherStallsNorStarves(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.start("run", "--gate")
		s.stopScheduling()
		before := len(s.records())
		submit := func(user string, jobs int, options ...string) (id string) {
			for range jobs {
				id = s.As(user, "qsub", append(options, "-k", "oe", "-l", "walltime=10", "--", "/bin/sleep", "4")...)
			}
			return id
		}
		submit("alice", 1, "-J", "1-60")
		submit("bob", 8, "-l", "ncpus=4")
		forced, held := submit("carol", 30), submit("dave", 1, "-h")
		submit("dave", 12, "-l", "ncpus=2")
		s.awaitGate()
		s.timed("111 jobs with 588 CPU seconds on 12 CPUs", func() {
			s.starts(40, func() { s.Qmgr("set server scheduling=true") })
			s.Run("qrun", "-H", s.Server, forced)
			s.Run("qrls", held)
			s.Await("most jobs", func() bool { return len(s.Select("-u", "carol")) == 0 })
			s.Await("all jobs", func() bool { return len(s.Select("-u", "alice,bob,dave")) == 0 })
		})
		started := slices.DeleteFunc(s.records()[before:], func(r record) bool { return r.kind != "S" || strings.Contains(r.id, "[]") })
		testenv.Equal(t, "starts", usersOf(started), "map[alice:60 bob:8 carol:30 dave:13]")
		for part := range slices.Chunk(started, 28) {
			t.Log("the next 28 starts:", usersOf(part))
		}
	})
}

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

		hook := s.file("slow.py", "import pbs, time\nif pbs.event().requestor != 'Scheduler':\n    time.sleep(1.2)\n")
		s.Qmgr("create hook slow event=modifyjob", "import hook slow application/x-python default "+hook)
		defer func() { _, _ = s.Try("root", "qmgr", "-c", "delete hook slow") }() // a failure must not slow other tests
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
		s.Await("the second scheduler", func() bool { return strings.Contains(s.Qmgr("list sched second state"), "idle") })

		s.Qmgr("set sched second job_sort_formula_threshold=0")
		before := s.settings()
		testenv.Contains(t, s.fail(1, "setup", "--gate", "--apply"), "unset sched second job_sort_formula_threshold")
		testenv.Equal(t, "the settings after a refusal", s.settings(), before)

		s.Qmgr("unset sched second job_sort_formula_threshold", `set sched second job_sort_formula="ncpus"`)
		s.run("setup", "--gate", "--apply")
		testenv.Contains(t, s.Qmgr("list sched"), "= -jobs_running", "= (ncpus) + 2048*(-jobs_running)")
		s.start("run", "--gate")
		s.awaitGate()
		testenv.Contains(t, s.run("doctor", "--gate"), "ok    gate        a cycle of scheduler default", "ok    gate        a cycle of scheduler second")
		s.run("setup", "--remove", "--apply")
		testenv.Contains(t, s.Qmgr("list sched second job_sort_formula"), "= ncpus")
		if config := testenv.Read(t, filepath.Join(s.Home, "sched_priv_second", "sched_config")); strings.Contains(config, "qstream") {
			t.Error("the second scheduler still names the gate")
		}
	})
}

// The earlier gate was a hook that deferred starts for as long as the file "acknowledged" was kept fresh.
func TestPBSAnUpgradeSilencesTheEarlierGateAndSetupRemovesIt(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		before := s.Qmgr("list queue @default queue_type") + s.Qmgr("print hook")
		hook := s.file("gate.py", fmt.Sprintf("import os, pbs\nif os.path.exists(%q):\n    pbs.event().reject('deferred')\n",
			filepath.Join(s.get("gate_dir"), "acknowledged")))
		s.Qmgr("create hook qstream_gate event=runjob", "import hook qstream_gate application/x-python default "+hook,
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
