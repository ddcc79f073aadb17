package acceptance_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// scene is a site with some history, before an operator's accident.
type scene struct {
	*site
	simulation *simulation
	admin      *kadm.Client
	address    string
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{site: newSite(t).onServices(), address: testenv.FreeAddress(t)}
	s.simulation = s.simulate(simulate.Options{Seed: 1})
	s.admin = kadm.NewClient(s.kafka())
	s.work()
	s.run("run", "--once")
	return s
}

// work has the cluster end some more runs.
func (s *scene) work() { s.simulation.write(0, 100) }

func (s *scene) startPipeline() { s.start("run", "--listen", s.address) }

// expectReport waits until the running pipeline reports a finding in every place, and returns what doctor says.
func (s *scene) expectReport(finding string) (doctor string) {
	s.t.Helper()
	testenv.Eventually(s.t, "/readyz to say "+finding, func() bool {
		return strings.Contains(get(s.address, "/readyz"), finding)
	})
	testenv.Contains(s.t, get(s.address, "/readyz"), "503")
	metrics := get(s.address, "/metrics")
	testenv.Contains(s.t, metrics, `qstream_stage_ready{stage="history"} 0`, "qstream_history_findings{")
	doctor = s.start("doctor").expect(1)
	testenv.Contains(s.t, doctor, "FAIL  history", finding)
	return doctor
}

// expectWhole waits until the running pipeline has all that the logs hold, and says so.
func (s *scene) expectWhole() {
	s.t.Helper()
	s.work()
	s.awaitWhole()
	testenv.Eventually(s.t, "/readyz to be ok", func() bool {
		readiness := get(s.address, "/readyz")
		return strings.HasPrefix(readiness, "200") && strings.Contains(readiness, "history: ok")
	})
}

func TestAnIndexThatWasDeletedIsFilledAgainUnasked(t *testing.T) {
	s := newScene(t)
	s.deleteIndex()
	testenv.Contains(t, s.start("verify").expect(1), "the index lacks", "runs of the raw topic", "qstream replay")
	s.startPipeline()
	s.expectWhole()
}

func TestAnIndexThatIsPutBackFromACopyCatchesUpUnasked(t *testing.T) {
	s := newScene(t)
	putBack := s.copyIndex()
	s.startPipeline()
	s.work()
	s.awaitCount(int(s.simulation.Runs()))
	putBack()
	s.expectWhole()
}

func TestAJobsTopicThatIsDeletedAheadOfTheSinkIsReported(t *testing.T) {
	s := newScene(t)
	s.work()
	s.with("opensearch", "").run("run", "--once")
	s.start("produce")
	s.start("process", "--listen", s.address)
	testenv.Eventually(t, "the processor's first check", func() bool {
		return strings.Contains(get(s.address, "/metrics"), `stage="process"} 0`)
	})
	s.deleteTopic(s.admin, "jobs")
	s.start("sink", "opensearch")
	s.obey(s.expectReport("lacks runs"))
	s.expectWhole()
}

func TestAGroupThatIsResetToTheEndPassesOverNothing(t *testing.T) {
	t.Parallel()
	for group, topic := range map[string]string{"process": "raw", "opensearch": "jobs"} {
		t.Run(group, func(t *testing.T) {
			s := newScene(t)
			s.work()
			if group == "opensearch" {
				s.with("opensearch", "").run("run", "--once")
			} else {
				s.produceAll(s.admin, s.simulation.Records())
			}
			s.resetToEnd(s.admin, group, topic)
			s.startPipeline()
			s.expectWhole()
			testenv.Must(t, s.checkEvents())
		})
	}
}

func TestARawTopicThatIsTrimmedGetsItsLinesAgainUnasked(t *testing.T) {
	s := newScene(t)
	s.trimRaw(s.admin, s.simulation.Records()/2)
	testenv.Contains(t, s.start("verify").expect(1), "the raw topic lacks", "qstream produce")
	s.run("run", "--once")
	s.run("replay")
	s.startPipeline()
	s.expectWhole()
}

func TestLinesThatAreTrimmedAheadOfTheProcessorAreReported(t *testing.T) {
	s := newScene(t)
	s.work()
	s.produceAll(s.admin, s.simulation.Records())
	s.trimRaw(s.admin, s.simulation.Records()-10)
	s.startPipeline()
	s.obey(s.expectReport("sent again"))
	s.expectWhole()
}

func TestAnotherServersFolderIsReportedAndCanBeForgotten(t *testing.T) {
	s := newScene(t)
	s.with("logs", s.otherServer(2).logs).run("run", "--once")
	s.startPipeline()
	said := s.obey(s.expectReport("records of the same time"))
	testenv.Contains(t, said, "forget --server other2")
	s.expectWhole()

	s.run("replay", "--rollback")
	s.obey(s.expectReport("from before files were forgotten"))
	s.awaitWhole()

	s.run("forget", "--undo", "--server", "other2")
	s.run("replay")
	testenv.Equal(t, "the other's runs are back", s.count("") > int(s.simulation.Runs()), true)
}

func TestTwoControllersOfOneNameAreReported(t *testing.T) {
	s := newScene(t)
	other := s.otherServer(2)
	misnamed := other.with("cluster", s.cluster).start("produce")
	s.startPipeline()
	doctor := s.expectReport("two controllers")
	misnamed.stop()
	other.start("produce")
	s.obey(doctor)
	s.expectWhole()
	other.awaitWhole()
}

func TestALogFromAClockThatJumpedIsReportedAndCanBeForgotten(t *testing.T) {
	s := newScene(t)
	path := s.simulation.writeNextYear(10)
	s.startPipeline()
	doctor := s.expectReport("dated in the future")
	s.work()
	testenv.Must(t, os.Remove(path))
	s.obey(doctor)
	s.expectWhole()
}

func TestAClusterThatIsRenamedIsReportedAndItsOldNameCanBeForgotten(t *testing.T) {
	s := newScene(t)
	old := s.site
	s.site = old.sibling().set("logs", old.logs)
	s.logs = old.logs
	s.startPipeline()
	doctor := s.expectReport("were also sent as " + old.cluster)
	testenv.Contains(t, s.start("verify").expect(1), "also count as "+old.cluster)
	s.obey(doctor)
	s.expectWhole()
	testenv.Equal(t, "runs under the old name", old.count(""), 0)
	testenv.Equal(t, "usage under the old name", len(withoutIdle(old.liveUsage())), 0)
	old.run("verify")
}

func TestALineThatIsTakenOutOfTodaysLogLosesNoLaterRun(t *testing.T) {
	s := newScene(t)
	s.startPipeline()
	removed := s.removeAnEnd()
	s.work()
	doctor := s.expectReport("was edited")
	s.awaitCount(int(s.simulation.Runs()))
	testenv.Contains(t, s.obey(doctor), "the raw topic has 1 run not in the logs: "+removed+" ")
	s.expectWhole()
}

func TestAnEditThatKeepsTheLengthIsFoundByVerify(t *testing.T) {
	s := newScene(t)
	s.editNewestLog(func(lines []string) []string {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Exit_status=0") })
		lines[i] = strings.Replace(lines[i], "Exit_status=0", "Exit_status=1", 1)
		return lines
	})
	said := s.start("verify").expect(1)
	testenv.Contains(t, said, "was changed after it was sent")
	s.obey(said)
	s.startPipeline()
	s.expectWhole()
}

func TestVerifyNamesTheDayAndRunThatAnIndexHasTooMany(t *testing.T) {
	s := newScene(t)
	end := time.Date(2020, 2, 29, 12, 30, 0, 0, time.UTC).Unix()
	s.search(http.MethodPut, "/"+s.alias()+"/_doc/x", fmt.Sprintf(`{"job_id":"77","start":1,"end":%d}`, end), nil)
	testenv.Contains(t, s.start("verify").expect(1),
		"2020-02-29: the index has 1 run not in the raw topic: 77 (12:30:00)", "replay --force")
	testenv.Equal(t, "this package's own comparison notices it", s.checkIndex() != nil, true)
	testenv.Contains(t, s.with("opensearch", "").run("verify"), "not compared", "agrees")
	testenv.Contains(t, s.with("logs", s.otherServer(2).logs).fail(1, "verify"), "check --logs")
	testenv.Contains(t, s.with("cluster", "typo").fail(1, "verify"), "were sent as "+s.cluster)
}

func TestForgettingExcusesNoOtherLoss(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	for day := 20; day <= 24; day += 2 {
		end := time.Date(2026, 12, day, 10, 0, 0, 0, time.UTC).Unix()
		const record = "12/%d/2026 10:00:00;E;%[1]d.h;user=ada start=%d end=%d\n"
		s.writeLog(fmt.Sprint("202612", day), fmt.Sprintf(record, day, end-60, end))
	}
	s.run("run", "--once")
	s.trimRaw(kadm.NewClient(s.kafka()), 1)
	s.run("forget", "20261222")
	testenv.Contains(t, s.fail(1, "replay"), "has 1 runs and the old one 3")
}

func TestForgettingTodaysLogByMistakeIsReportedAndCanBeUndone(t *testing.T) {
	s := newScene(t)
	s.startPipeline()
	s.run("forget", s.logs)
	testenv.Eventually(t, "a finding", func() bool {
		s.simulation.write(1, 0)
		time.Sleep(200 * time.Millisecond)
		return strings.Contains(get(s.address, "/readyz"), "still grows")
	})
	s.run("forget", "--undo", s.logs)
	s.run("replay")
	s.expectWhole()
}
