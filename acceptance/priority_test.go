package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func withEachWriter(t *testing.T, test func(*testing.T, standIn)) {
	for _, writer := range []string{"qalter", "tclsh"} {
		t.Run(writer, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t).onKafka().withStandIn(writer))
		})
	}
}

func TestRungsFollowTheLogThroughAKill(t *testing.T) {
	t.Parallel()
	withEachWriter(t, func(t *testing.T, s standIn) {
		// Jobs 1 to 3 waited once, but that is history.
		s.log("Q 1 ada", "Q 2 ada", "Q 3 bob", "S 1 ada", "S 2 ada", "S 3 bob", "Q 4 ada", "Q 5 bob", "Q 6 bob", "Q 7.other bob", "Q 8.pbs1@other bob")
		running := s.start("run")
		s.awaitValues(map[string]int{"4": 2, "5": 1, "6": 2})
		s.log("E 1 ada", "S 5 bob")
		s.awaitValues(map[string]int{"4": 1, "5": 1, "6": 2})
		testenv.Equal(t, "alters", s.alters(), []string{"5.pbs1 1 0", "4.pbs1 2 0", "6.pbs1 2 0", "4.pbs1 1 0"})

		running.kill()
		s.log("E 2 ada", "E 3 bob", "E 5 bob", "Q 9 ada")
		running = s.start("run")
		s.awaitValues(map[string]int{"4": 0, "5": 1, "6": 0, "9": 1})
		running.stop()
	})
}

func TestEachFailureOfAnAlterGetsItsTreatment(t *testing.T) {
	t.Parallel()
	withEachWriter(t, func(t *testing.T, s standIn) {
		s.file("status.1.pbs1", "15001") // unknown
		s.file("status.2.pbs1", "15015") // running
		s.file("status.3.pbs1", "4")     // its owner once gave a bad select
		s.log("Q 1 ada", "Q 2 ada", "Q 3 ada", "Q 4 ada")
		running := s.start("run")
		s.awaitValues(map[string]int{"4": 1})
		testenv.Equal(t, "alters", len(s.alters()), 4)

		s.file("status.all", "15010") // the server is down
		s.log("Q 5 bob")
		running.awaitSaying("cannot alter jobs")
		s.remove("status.all")
		s.awaitValues(map[string]int{"4": 1, "5": 0})
		running.stop()

		for number, remedy := range map[string]string{"15035": "setup --priority --apply", "15007": "PBS operator"} {
			s.file("status.all", number)
			s.file("status.1.pbs1", "")
			testenv.Contains(t, s.fail(1, "run", "--once"), remedy)
		}
	})
}

func TestPrioritiesFlowWhileOpenSearchIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().set("opensearch", "http://"+testenv.FreeAddress(t)).withStandIn("qalter")
	s.log("S 1 ada", "E 1 ada", "Q 2 ada")
	running := s.start("run")
	s.awaitValues(map[string]int{"2": 0})
	running.awaitSaying("connecting to OpenSearch failed")
	running.stop()
	testenv.Equal(t, "complaints", strings.Count(running.stderr.String(), "OpenSearch failed"), 1)
}

func TestAFailoverPairHasOneWriter(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("qalter")
	s.start("process")
	s.start("produce")
	s.start("produce")
	sinks := []*process{s.start("sink", "qalter", "--log-level", "debug"), s.start("sink", "qalter", "--log-level", "debug")}
	s.awaitMembers("qalter."+s.cluster+".openpbs-default", 2)
	s.log("Q 1 ada", "Q 2 ada")
	s.awaitValues(map[string]int{"1": 0, "2": 1})
	testenv.Equal(t, "alters", len(s.alters()), 2)
	sinks[slices.IndexFunc(sinks, func(p *process) bool { return strings.Contains(p.stderr.String(), "msg=alter") })].kill()
	s.log("Q 3 ada")
	s.awaitValues(map[string]int{"1": 0, "2": 1, "3": 2})
}

func TestSnapshotsCorrectUsageAndAFailedOneDoesNot(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("qalter").set("priority", "false", "snapshots_interval", "1s")
	listing := testenv.Read(t, testenv.Testdata("openpbs", "four-users", "qstat.after-line-87.json"))
	s.file("listing", listing)
	s.log("S 900 ghost")
	snapshots, running := s.follow("snapshots"), s.start("run")
	counts := func() string {
		usage := s.liveUsage()
		return fmt.Sprint(usage["alice"].Running, usage["bob"].Running, usage["carol"].Running, usage["dave"].Running, usage["ghost"].Running)
	}
	testenv.Eventually(t, "the server's counts", func() bool { return counts() == "4 3 2 1 0" })
	s.file("listing", listing[:len(listing)/2])
	running.awaitSaying("cut short")
	testenv.Equal(t, "counts after a cut listing", counts(), "4 3 2 1 0")
	if testenv.Contains(t, listing, "PBS_O_HOME"); strings.Contains(snapshots.String(), "PBS_O_") {
		t.Error("a job's environment is in Kafka")
	}
}

func TestASnapshotOfAHundredThousandJobs(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("qalter").set("priority", "false")
	var jobs []string
	for id := range 100_000 {
		jobs = append(jobs, fmt.Sprintf("\"%d.pbs1\":{\n\"Job_Owner\":\"ada@h\",\n\"job_state\":\"Q\"\n}", id))
	}
	s.file("listing", "{\n\"pbs_server\":\"pbs1\",\n\"Jobs\":{\n"+strings.Join(jobs, ",\n")+"\n}\n}\n")
	s.writeLog("20261225", "")
	s.run("run", "--once")
	testenv.Equal(t, "queued", s.liveUsage()["ada"].Queued, 100_000)
}

func TestTheGateAcknowledgesOnlyAfterTheCycleAndThenWakesIt(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("tclsh")
	acknowledged := func() string {
		text, _ := os.ReadFile(filepath.Join(s.dir, "gate", "acknowledged"))
		return string(text)
	}
	whole := func() string {
		return fmt.Sprintf("1 0.pbs1 true %d 20261225", len(testenv.Read(t, filepath.Join(s.logs, "20261225"))))
	}
	s.file("server_state", "Active")
	s.log("S 1 ada", "Q 2 ada", "Q 3 bob")
	running := s.set("gate", "true", "gate_dir", filepath.Join(s.dir, "gate")).start("run")
	testenv.Eventually(t, "an acknowledgement", func() bool { return acknowledged() == whole() })

	before := whole()
	s.file("server_state", "Scheduling")
	s.file("gate/deferred", "1.5\n"+before)
	s.log("E 1 ada")
	s.awaitValues(map[string]int{"2": 0, "3": 0})
	testenv.Equal(t, "during the cycle", acknowledged(), before)
	s.file("server_state", "Active")
	testenv.Eventually(t, "the doorbell", func() bool { return slices.Contains(s.alters(), "0.pbs1 n 0") })
	testenv.Equal(t, "after the cycle", acknowledged(), whole())
	testenv.Eventually(t, "the answered note to go", func() bool { _, err := os.Stat(filepath.Join(s.dir, "gate", "deferred")); return err != nil })
	running.stop()
	testenv.Equal(t, "after a stop", acknowledged(), "")
}
