//go:build pbs

package acceptance_test

import (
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
	const stamp = ` ([0-9:.]+);[^\n]*`
	span := regexp.MustCompile(`(?s)` + stamp + `Starting Scheduling Cycle.*?` + stamp + `Leaving Scheduling Cycle`)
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
	testenv.Eventually(t, "/readyz to say "+text, func() bool {
		return strings.Contains(get(address, "/readyz"), text)
	})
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
		// The sink asks for a cycle a second after it has ranked new jobs, and a node reports a deleted job a second
		// later too. An end in the instant after a cycle has passed the gate is too late for that cycle's order.
		time.Sleep(3 * time.Second)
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
		uninstall := func() { testenv.Must(t, os.Rename(program, program+".gone")) }
		reinstall := func() { testenv.Must(t, os.Rename(program+".gone", program)) }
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
			{"qstream uninstalled", uninstall, reinstall},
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
		s.qmgrForTest([]string{"set queue workq Priority=50"}, "unset queue workq Priority")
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
		qstream := s.start("run", "--gate")
		running := s.occupy(6, 6, 0, 0)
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
		forced := submit("carol", 30)
		held := submit("dave", 1, "-h")
		submit("dave", 12, "-l", "ncpus=2")
		s.awaitGate()
		s.timed("111 jobs with 588 CPU seconds on 12 CPUs", func() {
			s.starts(40, func() { s.Qmgr("set server scheduling=true") })
			s.Run("qrun", "-H", s.Server, forced)
			s.Run("qrls", held)
			s.Await("most jobs", func() bool { return len(s.Select("-u", "carol")) == 0 })
			s.Await("all jobs", func() bool { return len(s.Select("-u", "alice,bob,dave")) == 0 })
		})
		started := s.startsAfter(before)
		testenv.Equal(t, "starts", usersOf(started), "map[alice:60 bob:8 carol:30 dave:13]")
		for part := range slices.Chunk(started, 28) {
			t.Log("the next 28 starts:", usersOf(part))
		}
	})
}
