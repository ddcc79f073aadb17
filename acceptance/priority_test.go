package acceptance_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/gate"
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
		s.log("Q 1 ada", "Q 2 ada", "Q 3 bob", "S 1 ada", "S 2 ada", "S 3 bob",
			"Q 4 ada", "Q 5 bob", "Q 6 bob", "Q 7.other bob", "Q 8.pbs1@other bob")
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

		s.file("status.all", "113") // no route to the server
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
	sinks := []*process{
		s.start("sink", "qalter", "--log-level", "debug"),
		s.start("sink", "qalter", "--log-level", "debug"),
	}
	s.awaitMembers("qalter."+s.cluster+".openpbs-default", 2)
	s.log("Q 1 ada", "Q 2 ada")
	s.awaitValues(map[string]int{"1": 0, "2": 1})
	testenv.Equal(t, "alters", len(s.alters()), 2)
	writer := slices.IndexFunc(sinks, func(p *process) bool { return strings.Contains(p.stderr.String(), "msg=alter") })
	sinks[writer].kill()
	s.log("Q 3 ada")
	s.awaitValues(map[string]int{"1": 0, "2": 1, "3": 2})
}

func TestSnapshotsCorrectUsageAndAFailedOneDoesNot(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("qalter").set("priority", "false", "snapshots_interval", "1s")
	listing := testenv.Read(t, testenv.Testdata("openpbs", "four-users", "qstat.after-line-87.json"))
	s.file("listing", listing)
	s.log("S 900 ghost")
	snapshots := s.follow("snapshots")
	running := s.start("run")
	counts := func() string {
		usage := s.liveUsage()
		return fmt.Sprint(usage["alice"].Running, usage["bob"].Running, usage["carol"].Running,
			usage["dave"].Running, usage["ghost"].Running)
	}
	testenv.Eventually(t, "the server's counts", func() bool { return counts() == "4 3 2 1 0" })
	s.file("listing", listing[:len(listing)/2])
	running.awaitSaying("cut short")
	testenv.Equal(t, "counts after a cut listing", counts(), "4 3 2 1 0")
	testenv.Contains(t, listing, "PBS_O_HOME")
	if strings.Contains(snapshots.String(), "PBS_O_") {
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

func (s *site) gateDir() gate.Dir { return gate.Dir(s.get("gate_dir")) }

// acknowledgesAll says whether the gate has a valid acknowledgement of the log up to its present end.
func (s *site) acknowledgesAll() bool {
	acknowledged := s.gateDir().Acknowledgement()
	files, _ := filepath.Glob(filepath.Join(s.logs, "*"))
	if len(files) == 0 || !acknowledged.IsValid(time.Now()) {
		return acknowledged.IsValid(time.Now())
	}
	newest := files[len(files)-1]
	return acknowledged.Log == filepath.Base(newest) && int(acknowledged.Offset) == len(testenv.Read(s.t, newest))
}

func TestTheGateWaitsForTheAltersThatAnEndCallsFor(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("tclsh")
	s.set("gate", "true", "gate_dir", filepath.Join(s.dir, "gate"))
	pass := func() gate.Outcome {
		testenv.Equal(t, "the gate's line", s.run(gate.Command, s.get("gate_dir"), "default", s.logs), "1\n")
		return s.gateDir().Passage("default").Outcome()
	}
	s.log("S 1 ada", "Q 2 ada", "Q 3 bob")
	running := s.start("run")
	testenv.Eventually(t, "an acknowledgement", s.acknowledgesAll)
	s.awaitValues(map[string]int{"2": 1, "3": 0})

	s.file("frozen", "")
	s.log("E 1 ada")
	if outcome := pass(); outcome == gate.Current {
		t.Error("a cycle passed as current while the alter hung")
	}
	s.remove("frozen")
	testenv.Eventually(t, "a current passage", func() bool { return pass() == gate.Current })
	testenv.Equal(t, "the last alter", s.alters()[len(s.alters())-1], "2.pbs1 0 0")
	running.stop()
	testenv.Equal(t, "after a stop", pass(), gate.Open)
}

func TestAHookThatRefusesEveryAlterIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("tclsh")
	s.file("status.all", "15136")
	for id := range 12 {
		s.log(fmt.Sprint("Q ", id, " ada"))
	}
	s.start("run").awaitSaying("look for a modifyjob hook")
}
