//go:build pbs

package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func (s server) gateFile(name string) (text string, age time.Duration) {
	path := filepath.Join(s.get("gate_dir"), name)
	data, _ := os.ReadFile(path)
	info, err := os.Stat(path)
	if err != nil {
		return "", time.Hour
	}
	return string(data), time.Since(info.ModTime())
}

// awaitGate waits until the sink acknowledges the whole log, and the hook has ended any rest.
func (s server) awaitGate() {
	s.t.Helper()
	testenv.Eventually(s.t, "the gate", func() bool {
		acknowledged, age := s.gateFile("acknowledged")
		memory, rested := s.gateFile("memory")
		words := strings.Fields(acknowledged)
		return age < time.Second && words[3] == fmt.Sprint(len(testenv.Read(s.t, filepath.Join(s.logs, words[4])))) && (rested > 5*time.Second || !strings.Contains(memory, "opened"))
	})
}

func TestPBSTheGateFailsOpenAndComesBack(t *testing.T) {
	s := newServer(t, "--gate")
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{})
	qstream := s.set("brokers", broker.Brokers[0]).start("run", "--gate")
	for name, fault := range map[string][2]func(){
		"qstream killed": {func() { qstream.kill() }, func() { qstream = s.start("run", "--gate") }},
		"qstream frozen": {func() { qstream.signal(syscall.SIGSTOP) }, func() { qstream.signal(syscall.SIGCONT) }},
		"Kafka stopped":  {broker.Kill, broker.Start},
	} {
		running := s.occupy(6, 6, 0, 0)
		bob := s.submit("bob", 3) // first, so that they win a tie
		s.submit("alice", 3)
		s.awaitGate()
		fault[0]()
		s.timed(name+", then one end; the next start came after", func() {
			s.starts(1, func() {
				s.Run("qdel", "-W", "force", running["bob"][0])
				time.Sleep(time.Second)
				t.Log("the job's comment meanwhile:", s.Attribute(bob[0], "comment"))
			})
		})
		s.timed("and the one after the next end", func() { s.starts(1, func() { s.Run("qdel", "-W", "force", running["bob"][1]) }) })

		fault[1]()
		s.awaitGate()
		// The starts were bob's and alice's, on the old rungs, so alice runs 7 and bob 5. Two of her ends make it 6 and 6.
		s.Qmgr("set server scheduling=false")
		s.Run("qdel", running["alice"][:2]...)
		s.starts(2, func() { s.awaitRungs(5, bob[1]); s.awaitGate(); s.Qmgr("set server scheduling=true") })
		s.awaitGate()
		testenv.Equal(t, "the start after "+name, s.starts(1, func() { s.Run("qdel", running["alice"][2]) })[0].user, "alice")
		s.Qmgr("set server scheduling=false")
		s.Run("qdel", s.Select("-u", "alice,bob")...)
		s.Await("an empty cluster", func() bool { return len(s.Select("-u", "alice,bob")) == 0 })
		s.Qmgr("set server scheduling=true")
	}
}

func TestPBSArraysTakeTurns(t *testing.T) {
	s := newServer(t, "--gate")
	s.start("run", "--gate")
	wide := s.starts(2, func() { s.submit("dave", 2, "-l", "ncpus=6") })
	for _, user := range []string{"alice", "bob", "carol"} {
		s.awaitRungs(0, s.Submit(user, "-J", "1-20"))
	}
	s.awaitGate()
	testenv.Equal(t, "starts", usersOf(s.starts(6, func() { s.Run("qdel", wide[0].id) })), "map[alice:2 bob:2 carol:2]")
}

func TestPBSTheGateRespectsAdministrators(t *testing.T) {
	s := newServer(t, "--gate")
	qstream, running := s.start("run", "--gate"), s.occupy(6, 6, 0, 0)
	waiting := s.Submit("alice")
	s.Submit("bob")
	s.awaitGate()
	qstream.signal(syscall.SIGSTOP)
	s.Run("qdel", running["bob"][0])
	testenv.Eventually(t, "a deferral", func() bool { note, _ := s.gateFile("deferred"); return note != "" })
	s.Qmgr("set server scheduling=false")
	s.Run("qrun", "-H", s.Server, waiting)
	s.Run("qdel", running["bob"][1])
	qstream.signal(syscall.SIGCONT)
	time.Sleep(4 * time.Second) // both the sink and the hook's child ring meanwhile
	testenv.Equal(t, "jobs that still wait", len(s.Select("-u", "alice,bob", "-s", "Q")), 1)
	s.starts(1, func() { s.Qmgr("set server scheduling=true") })
	testenv.Equal(t, "the doorbell's usage", s.liveUsage()["daemon"].User, "")

	s.Run("qdel", s.Select("-q", "qstream_gate")...)
	qstream.awaitSaying("wakes the scheduler is gone")
	testenv.Contains(t, s.start("doctor", "--gate").expect(1), "setup --gate --apply")
}

func TestPBSAMixedWorkloadNeitherStallsNorStarves(t *testing.T) {
	s := newServer(t, "--gate")
	s.start("run", "--gate")
	s.Qmgr("set server scheduling=false")
	before := len(s.records())
	submit := func(user string, jobs int, options ...string) (id string) {
		for range jobs {
			id = s.As(user, "qsub", append(options, "-k", "oe", "--", "/bin/sleep", "4")...)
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
}

func TestPBSTheGuardRefusesControlCharacters(t *testing.T) {
	s := newServer(t, "--guard")
	s.Qmgr("create resource note type=string")
	defer s.Qmgr("delete resource note")
	defer s.DeleteJobs()
	id := s.Submit("alice", "-h", "-A", "Zürich 2", "-l", "note=fine", "-v", "F='a\nb'")
	s.As("alice", "qalter", "-N", "renamed", "-l", "walltime=10", id)
	for _, command := range [][]string{
		{"qsub", "-A", "a\nb", "--", "/bin/true"}, {"qsub", "-l", "note='a\nb'", "--", "/bin/true"}, {"qalter", "-A", "a\nb", id}, {"qalter", "-l", "note='a\nb'", id},
	} {
		said, _ := s.Try("alice", command[0], command[1:]...)
		testenv.Contains(t, said, "control character")
	}
	s.Qmgr("create hook qstream_former")
	testenv.Contains(t, s.run("doctor"), "qstream_guard is installed and current", "qstream_former is left from another release")
}

func TestPBSRemoveLeavesTheServerAsItWas(t *testing.T) {
	s := newServer(t)
	s.Qmgr(`set server job_sort_formula="job_priority + ncpus/(1+ncpus)"`)
	defer s.Qmgr("unset server job_sort_formula")
	settings := func() string { return s.Qmgr("print server") + s.Qmgr("print sched") + s.Qmgr("print hook") }
	before, waiting := settings(), s.Submit("alice", "-h")
	s.run("setup", "--gate", "--guard", "--apply")
	testenv.Equal(t, "the job that waited", s.Attribute(waiting, "Resource_List.jobs_running"), "100000")
	testenv.Contains(t, s.run("setup", "--gate", "--guard", "--apply"), "Nothing to do")
	testenv.Contains(t, s.run("setup", "--remove", "--apply"), "can go when no job has it")
	s.Run("qdel", waiting)
	s.run("setup", "--remove", "--apply")
	testenv.Equal(t, "settings", settings(), before)
}
