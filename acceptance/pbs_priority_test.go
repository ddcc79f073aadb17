//go:build pbs

package acceptance_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestPBSTheFreeSlotGoesToWhoeverRunsLeast(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.start("run", "--priority")
		running := s.occupy(4, 3, 2, 3)
		for user, count := range map[string]int{"alice": 4, "bob": 3, "carol": 2} {
			s.awaitRungs(count, s.submit(user, 2)...)
		}
		testenv.Equal(t, "the start", s.starts(1, func() { s.Run("qdel", running["dave"][0]) })[0].user, "carol")
	})
}

func TestPBSEightSlotsAtOnceLeaveTheCountsLevel(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.Qmgr("set node " + s.Server + " resources_available.ncpus=17")
		defer s.Qmgr("set node " + s.Server + " resources_available.ncpus=12")
		s.start("run", "--priority")
		s.occupy(4, 3, 2, 0)
		wide := s.starts(1, func() { s.Submit("dave", "-l", "ncpus=8") })[0].id
		for user, count := range map[string]int{"alice": 4, "bob": 3, "carol": 2} {
			s.awaitRungs(count, s.submit(user, 8)...)
		}
		order := s.starts(8, func() { s.Run("qdel", wide) })
		counts := map[string]int{"alice": 4, "bob": 3, "carol": 2}
		for _, start := range order {
			counts[start.user]++
		}
		testenv.Equal(t, "the fewest running", min(counts["alice"], counts["bob"], counts["carol"]), 5)
		testenv.Equal(t, "the most running", max(counts["alice"], counts["bob"], counts["carol"]), 6)
	})
}

func TestPBSSuspensionMovesCountsAndLicences(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.Qmgr("create resource mylicense type=long,flag=q",
			"create queue express queue_type=execution,priority=200,enabled=true,started=true",
			`set server restrict_res_to_release_on_suspend="ncpus,mylicense"`)
		defer s.Qmgr("unset server restrict_res_to_release_on_suspend",
			"delete queue express",
			"delete resource mylicense")
		defer s.DeleteJobs()
		s.start("run", "--priority")
		await := func(want string) {
			t.Helper()
			testenv.Eventually(t, want, func() bool {
				alice, bob := s.liveUsage()["alice"], s.liveUsage()["bob"]
				return fmt.Sprint(alice.Running, alice.Suspended, alice.Resources["mylicense"],
					bob.Running, bob.Resources["mylicense"]) == want
			})
		}
		s.starts(1, func() { s.Submit("alice", "-l", "ncpus=12,mylicense=2") })
		await("1 0 2 0 0")
		express := s.Submit("bob", "-q", "express", "-l", "mylicense=1")
		await("0 1 0 1 1")
		s.Run("qdel", express)
		await("1 0 2 0 0")
	})
}

func TestPBSValuesMendThemselvesAfterRestarts(t *testing.T) {
	for _, writer := range []string{"qalter", "tclsh"} {
		t.Run(writer, func(t *testing.T) {
			onBothServers(t, "--priority", func(_ *testing.T, s server) {
				s.set("priority", "true", "priority_writer", writer)
				qstream := s.start("run")
				running := s.occupy(6, 6, 0, 0)
				alice := s.submit("alice", 6)
				bob := s.submit("bob", 6)
				s.awaitRungs(6, bob...)
				qstream.kill()
				s.starts(2, func() { s.Run("qdel", running["alice"][:2]...) }) // each user's first waiting job
				s.Run("qhold", bob[1])
				time.Sleep(8 * time.Second) // the groups forget the killed member, which is the slower case
				s.timed("every value right after a kill", func() {
					s.start("run")
					s.awaitRungs(5, alice[1:]...)
					s.awaitRungs(7, bob[2:]...)
				})

				s.Run("qterm", "-t", "quick")
				daemon := filepath.Join(s.Exec, "sbin", "pbs_server")
				s.Await("the server starts", func() bool { return exec.Command(daemon).Run() == nil })
				s.Await("the server answers", func() bool { return s.accepts("set server scheduling=false") })
				s.timed("every value right after the server's restart", func() {
					s.Run("qdel", "-W", "force", running["bob"][0])
					s.awaitRungs(6, bob[2:]...)
				})
			})
		})
	}
}

func TestPBSAnOperatorNeedsNoRoot(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		s.qmgrForTest([]string{"set server operators += dave@*"}, "set server operators -= dave@*")
		home, err := os.MkdirTemp("", "qstream-operator-")
		testenv.Must(t, err)
		defer os.RemoveAll(home)
		testenv.Must(t, exec.Command("chown", "dave", home).Run())
		s.start("run")
		s.set("gate_dir", filepath.Join(home, "gate")).run("setup", "--gate", "--apply")
		s.occupy(12, 0, 0, 0)
		for i, flag := range []string{"--gate=false", "--gate"} {
			sink, address := s.startAs("dave", "sink", "qalter", flag)
			s.awaitRungs(12+i, s.Submit("alice"))
			if flag == "--gate" {
				awaitReadyz(t, address, "gate: ok")
			}
			sink.stop()
		}
	})
}

func TestPBSASinkWithoutRightsGivesWay(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.Qmgr("set server operators += dave@*")
		s.start("run")
		s.occupy(12, 0, 0, 0)
		_, address := s.startAs("dave", "sink", "qalter")
		s.awaitRungs(12, s.Submit("alice"))
		s.start("sink", "qalter")
		s.awaitMembers("qalter."+s.cluster+".openpbs-default", 2)

		s.Qmgr("set server operators -= dave@*") // as when the server moves to the other host of a pair
		s.awaitRungs(0, s.submit("bob", 3)...)
		awaitReadyz(t, address, "is not a PBS operator or manager")
		doctor, _ := s.startAs("dave", "doctor", "--priority")
		testenv.Contains(t, doctor.expect(1), "FAIL  rights", "set server operators += dave@")
	})
}

func TestPBSAServerOutOfReachRefusesNoJob(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		// In a network namespace of its own, the real qalter finds no route.
		cut := s.file("cut", "")
		qalter := filepath.Join(s.Exec, "bin", "qalter")
		const wrapper = "#!/bin/sh\n[ -e %s ] && cut='unshare --net'\nexec $cut %s \"$@\"\n"
		s.file("bin/qalter", fmt.Sprintf(wrapper, cut, qalter))
		for _, command := range []string{"qstat", "qmgr", "qselect"} {
			testenv.Must(t, os.Symlink(filepath.Join(s.Exec, "bin", command), filepath.Join(s.dir, "bin", command)))
		}
		testenv.Must(t, os.Symlink(filepath.Join(s.Exec, "sbin"), filepath.Join(s.dir, "sbin")))
		s.occupy(12, 0, 0, 0)
		waiting := s.submit("bob", 2)
		elsewhere := s.with()
		elsewhere.variables["PBS_EXEC"] = s.dir
		qstream := elsewhere.start("run", "--priority")
		qstream.awaitSaying("cannot alter jobs")
		t.Log(qstream.stderr.String())
		testenv.Must(t, os.Remove(cut))
		s.awaitRungs(0, waiting...) // a refused job would rest for ten minutes
	})
}

func TestPBSAUsersJSONDoesNotStopSnapshots(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.qmgrForTest([]string{"create resource note type=string"}, "delete resource note")
		s.occupy(12, 0, 0, 0)
		const text = `[{"job_state":"Z"}]`
		odd := s.Submit("bob", "-h", "-A", text, "-l", "note='"+text+"'", "-v", "X='"+text+"'")
		s.Run("qrls", odd) // which only a snapshot can show
		s.start("run", "--priority")
		s.awaitRungs(0, odd)
	})
}

func TestPBSABudgetThatCannotKeepUpIsReported(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		qstream := s.with("priority_calls_per_minute", "20", "priority_depth", "16").start("run", "--priority")
		s.occupy(12, 0, 0, 0)
		s.submit("bob", 16)
		qstream.awaitSaying("set priority.writer to tclsh")
		qstream.stop()
		testenv.Contains(t, s.run("doctor"), "jobs end faster than qalter's budget", "set priority.writer to tclsh")
	})
}

func TestPBSTwoThousandWaitingJobs(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.stopScheduling()
		alice := s.submit("alice", 1000)
		bob := s.submit("bob", 1000)
		t.Log("the slowest qstat -B beside qalter:", s.slowestQstat(func() {
			qalter := s.start("run", "--priority")
			s.awaitRungs(0, alice[:2]...)
			time.Sleep(62 * time.Second) // a port is held for a minute
			qalter.stop()
		}))

		// A new resource, so that every job must be altered.
		s.set("priority_resource", "second_rung").run("setup", "--remove", "--apply")
		s.Qmgr("create resource second_rung type=long,flag=r")
		defer s.set("priority_resource", "")
		before := len(s.records())
		t.Log("the slowest qstat -B beside pbs_tclsh:", s.slowestQstat(func() {
			s.timed("2,000 jobs ranked, from qstream's start", func() {
				s.with("priority_writer", "tclsh").start("run", "--priority")
				testenv.Eventually(t, "2,000 alters", func() bool { return len(s.records()) >= before+2000 })
			})
		}))
		testenv.Equal(t, "the last job's rung", s.Attribute(bob[999], "Resource_List.second_rung"), "999")
		s.DeleteJobs()
		s.Qmgr("delete resource second_rung")
	})
}
