//go:build pbs

package acceptance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// awaitAnswer runs the job command as a user who can read neither the logs nor the configuration.
func (s server) awaitAnswer(page, id string, parts ...string) {
	s.t.Helper()
	ordinary := s
	ordinary.site = s.with("config", "", "brokers", "")
	var answer string
	defer func() { testenv.Contains(s.t, answer, parts...) }()
	testenv.Eventually(s.t, fmt.Sprintf("%q of job %s", parts, id), func() bool {
		time.Sleep(300 * time.Millisecond)
		asking, _ := ordinary.startAs("dave", "job", id, "--server", page)
		<-asking.ended
		answer = asking.stdout.String() + asking.stderr.String()
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(answer, part) })
	})
	s.t.Log(answer)
}

func TestPBSAnOrdinaryUserIsToldWhereHerJobStands(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.qmgrForTest(
			[]string{"create resource mylicense type=long,flag=q", "set server resources_available.mylicense=1"},
			"unset server resources_available.mylicense", "delete resource mylicense")
		s.checkResource("mylicense")
		s.file("budgets.csv", "project,amount,from,to\npoor,0,-,-\n")
		const settings = "gate: true\npriority: {over_budget: last}\nbudgets: {file: budgets.csv}\n" +
			"costs: {rates: [{core_hour: 36}]}\nsnapshots: {interval: 2s}\n"
		_, page := s.set("config", s.file("qstream.yaml", settings)).serve("run")

		licensed := s.starts(1, func() { s.Submit("dave", "-l", "mylicense=1") })[0].id
		s.awaitAnswer(page, licensed, "is running", "on pbs1", "USD so far", "core-hours")
		blocked := s.Submit("dave", "-l", "mylicense=1")
		s.awaitAnswer(page, blocked, "is queued", "PBS said", "Insufficient amount of server resource: mylicense")
		newAPIClient(t, page).await("/jobs/"+blocked, "Insufficient amount of server resource: mylicense")

		s.occupy(11, 0, 0, 0)
		behind := s.Submit("dave")
		first, _, _ := strings.Cut(s.Submit("bob"), ".")
		s.awaitAnswer(page, behind, "place 2 of 3", "first of theirs is job "+first+", by bob, who runs 0 jobs",
			"Its rung is 1", "dave runs 1 job, and has 0 ahead")
		newAPIClient(t, page).await("/jobs?user=dave&state=queued", `"place":2`)
		s.awaitAnswer(page, blocked, "place 3 of 3", "for want of a licence")
		poor := s.Submit("carol", "-P", "poor")
		s.awaitAnswer(page, poor, "place 4 of 4", "over budget (project poor)")
		s.As("dave", "qhold", behind)
		s.awaitAnswer(page, behind, "is held", "qrls")
		s.awaitAnswer(page, s.Submit("dave", "-W", "depend=afterok:"+licensed), "is held", "the end of job "+licensed)

		s.stopScheduling()
		s.Run("qrerun", licensed)
		s.awaitAnswer(page, licensed, "is queued", "It was requeued.", "Run 1: It was requeued after")
		s.Run("qrun", licensed)
		s.awaitAnswer(page, licensed, "is running", "Run 2: It has been running")
		s.As("dave", "qsig", "-s", "KILL", licensed)
		s.awaitAnswer(page, licensed, "is finished", "Run 2: It failed after", "SIGKILL", "used of 1:00:00")
		s.As("dave", "qdel", behind)
		s.awaitAnswer(page, behind, "It never ran: it was deleted")
	})
}

func TestPBSTheEstimatedStartReachesTheAPI(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.orderStrictly()
		_, page := s.set("snapshots_interval", "2s").serve("run", "--priority")
		s.occupy(12, 0, 0, 0)
		top := s.Submit("bob")
		s.Await("an estimate", func() bool {
			s.cycle()
			return s.Attribute(top, "estimated.start_time") != ""
		})
		estimate, err := time.ParseInLocation(time.ANSIC, s.Attribute(top, "estimated.start_time"), time.Local)
		testenv.Must(t, err)
		newAPIClient(t, page).await("/jobs/"+top, `"estimated_start":"`+estimate.Format("2006-01-02T15:04"))
	})
}
