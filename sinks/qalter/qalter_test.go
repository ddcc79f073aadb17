package qalter

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestRungsFollowTheQueueWithEitherWriter(t *testing.T) {
	t.Parallel()
	for _, writer := range []string{policy.Qalter, policy.Tclsh} {
		t.Run(writer, func(t *testing.T) {
			s := newSite(t)
			s.Policy.Priority.Writer = writer
			s.start()
			jobs := slices.Concat(queued("ada", "1", "2"), queued("bob", "3.elsewhere", "4"))
			s.send(wire.QueueUpdate{Users: running("ada", 1), Waiting: jobs})
			s.awaitAlters("4=0", "1=1", "2=2")
			s.send(wire.QueueUpdate{Users: running("ada", 0)})
			s.awaitAlters("4=0", "1=1", "2=2", "1=0", "2=1")
			s.awaitHealth(stageName, "<nil>")
		})
	}
}

func TestNothingIsAlteredWhileTheTopicShowsThePast(t *testing.T) {
	s := newSite(t)
	s.start()
	s.awaitHealth(stageName, "does not show the present")
	past := wire.Progress{Current: time.Now().Add(-time.Minute)}
	s.send(wire.QueueUpdate{Progress: past, Users: running("ada", 7), Waiting: queued("ada", "1")})
	s.send(wire.QueueUpdate{Users: running("ada", 2)})
	s.awaitAlters("1=2")
}

func TestTheGateIsToldOnlyWhenTheUrgentAltersAreWritten(t *testing.T) {
	s := newSite(t)
	s.Gate.Enabled = true
	stop := s.start()
	dir := gate.Dir(s.Gate.Dir)
	awaitOffset := func(offset int64) {
		testenv.Eventually(t, "an acknowledgement", func() bool { return dir.Acknowledgement().Offset == offset })
	}
	s.send(wire.QueueUpdate{Users: running("ada", 1), Waiting: queued("ada", "1")})
	awaitOffset(1)

	s.write("frozen", "")
	s.send(wire.QueueUpdate{Users: running("ada", 0)})
	s.awaitAlters("1=1", "1=0")
	testenv.Equal(t, "the offset during the alter", dir.Acknowledgement().Offset, 1)
	s.remove("frozen")
	awaitOffset(2)

	s.send(wire.QueueUpdate{Progress: wire.Progress{Current: time.Now().Add(-time.Minute)}})
	awaitOffset(0)
	s.send(wire.QueueUpdate{})
	awaitOffset(4)
	stop()
	testenv.Equal(t, "after a stop", dir.Acknowledgement(), gate.Acknowledgement{})
}

func TestTheGateIsHealthyOnlyAfterACycleHasPassedIt(t *testing.T) {
	s := newSite(t)
	s.Gate.Enabled = true
	// The scheduler: a request for a cycle leads to a passage.
	s.write("passage", `{"version":1,"body":{"time":"`+time.Now().Format(time.RFC3339)+`","recent":["current"]}}`)
	script := strings.Replace(standIns["qmgr"], ">>cycles", ">>cycles; cp passage gate/passage.default.json", 1)
	s.write("bin/qmgr", "#!/bin/sh\ncd "+s.dir+"\n"+script)
	s.start()
	s.awaitHealth(gateStage, "<nil>")
	testenv.Equal(t, "cycles", s.lines("cycles"), []string{"set server scheduling += false"})
}

func TestAJobThatOvertakesOthersGetsACycle(t *testing.T) {
	s := newSite(t)
	s.start()
	s.send(wire.QueueUpdate{Waiting: queued("ada", "1")})
	testenv.Eventually(t, "a cycle", func() bool { return len(s.lines("cycles")) > 0 })
	s.awaitAlters("1=0")
}

func TestAFormulaThatSortsBackwardsIsReported(t *testing.T) {
	s := newSite(t)
	s.write("settings", strings.Replace(serverSettings, "-jobs_running", "jobs_running", 1))
	s.start()
	s.send(wire.QueueUpdate{})
	s.awaitHealth(stageName, "scheduler default: jobs_running has the wrong sign")
}

func TestASinkWithoutRightsAltersNothing(t *testing.T) {
	s := newSite(t)
	s.write("rights", "159")
	s.start()
	s.send(wire.QueueUpdate{Waiting: queued("ada", "1")})
	s.awaitHealth(stageName, "not a PBS operator or manager")
	s.awaitAlters()
}

func TestASinkThatLosesItsRightsLeavesTheGroup(t *testing.T) {
	s := newSite(t)
	s.write("status.all", "159")
	s.start()
	s.send(wire.QueueUpdate{Waiting: queued("ada", "1", "2", "3")})
	s.awaitHealth(stageName, "make this user a PBS operator")
	testenv.Eventually(t, "the group to be empty", func() bool {
		groups, err := s.Bus.Admin.DescribeGroups(t.Context(), s.Bus.GroupName("qalter.hpc1.pbs"))
		return err == nil && len(groups.Sorted()[0].Members) == 0
	})
	s.awaitAlters("1=0", "2=1")
}

func TestAnAlterIsMadeAgainWhenTheServerIsBack(t *testing.T) {
	s := newSite(t)
	s.write("bin/qalter", "#!/bin/sh\ncd "+s.dir+`
echo "$3 $2" >>alters
[ -e back ] || { touch back; exit 162; }`)
	s.start()
	s.send(wire.QueueUpdate{Waiting: queued("ada", "1")})
	s.awaitAlters("1=0", "1=0")
	s.awaitHealth(stageName, "<nil>")
}

func TestAServerThatRefusesEveryJobIsReportedAndLeftForDoctor(t *testing.T) {
	s := newSite(t)
	s.write("status.all", "166")
	s.start()
	var ids []string
	for id := range tooManyRefusals {
		ids = append(ids, fmt.Sprint(id))
	}
	s.send(wire.QueueUpdate{Waiting: queued("ada", ids...)})
	s.awaitHealth(stageName, "look for a modifyjob hook")
	doctor, err := pbs.New(s.PBS)
	testenv.Must(t, err)
	_, isNoted := doctor.Noted(pbs.AllRefused)
	testenv.Equal(t, "noted", isNoted, true)
}
