//go:build pbs

package acceptance_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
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
		testenv.Equal(t, "the fewest and the most running", []int{min(counts["alice"], counts["bob"], counts["carol"]), max(counts["alice"], counts["bob"], counts["carol"])}, []int{5, 6})
	})
}

func TestPBSSuspensionMovesCountsAndLicences(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.Qmgr("create resource mylicense type=long,flag=q", "create queue express queue_type=execution,priority=200,enabled=true,started=true",
			`set server restrict_res_to_release_on_suspend="ncpus,mylicense"`)
		defer s.Qmgr("unset server restrict_res_to_release_on_suspend", "delete queue express", "delete resource mylicense")
		defer s.DeleteJobs()
		s.start("run", "--priority")
		await := func(want string) {
			t.Helper()
			testenv.Eventually(t, want, func() bool {
				alice, bob := s.liveUsage()["alice"], s.liveUsage()["bob"]
				return fmt.Sprint(alice.Running, alice.Suspended, alice.Resources["mylicense"], bob.Running, bob.Resources["mylicense"]) == want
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
				qstream, running := s.start("run"), s.occupy(6, 6, 0, 0)
				alice, bob := s.submit("alice", 6), s.submit("bob", 6)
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
				s.Await("the server starts", func() bool { return exec.Command(filepath.Join(s.Exec, "sbin", "pbs_server")).Run() == nil })
				s.Await("the server answers", func() bool { _, err := s.Try("root", "qmgr", "-c", "set server scheduling=false"); return err == nil })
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
		s.borrow([]string{"set server operators += dave@*"}, "set server operators -= dave@*")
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
		cut, qalter := s.file("cut", ""), filepath.Join(s.Exec, "bin", "qalter")
		s.file("bin/qalter", fmt.Sprintf("#!/bin/sh\n[ -e %s ] && cut='unshare --net'\nexec $cut %s \"$@\"\n", cut, qalter))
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
		s.borrow([]string{"create resource note type=string"}, "delete resource note")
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
		alice, bob := s.submit("alice", 1000), s.submit("bob", 1000)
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

func TestPBSOwnersComeFirstOnTheirNodes(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		settings, vnodes, classes := "nodes:\n  classes:\n", "$configversion 2\n", []string{"a", "b", "c", "d"}
		for _, class := range classes {
			settings += fmt.Sprintf("    - {name: %s, hosts: ['%[1]s[1-2]'], owners: [group%s], queue: q%[1]s}\n", class, strings.ToUpper(class))
			vnodes += fmt.Sprintf("%s1: resources_available.ncpus = 1\n%[1]s2: resources_available.ncpus = 1\n", class)
		}
		mom := func(args ...string) { s.Run("../sbin/pbs_mom", append([]string{"-s"}, args...)...) }
		mom("insert", "qstream_test", s.file("vnodes", vnodes))
		s.signalDaemon("mom_priv/mom.lock", syscall.SIGHUP)
		s.Await("the vnodes", func() bool { _, err := s.Try("root", "qmgr", "-c", "list node d2"); return err == nil })
		s.Qmgr("set node " + s.Server + " resources_available.ncpus=0")
		testenv.Must(t, exec.Command("gpasswd", "--add", "dave", "groupA").Run())
		t.Cleanup(func() {
			s.DeleteJobs()
			mom("remove", "qstream_test")
			s.signalDaemon("mom_priv/mom.lock", syscall.SIGHUP)
			for _, class := range classes {
				s.Qmgr("delete node "+class+"1", "delete node "+class+"2", "delete queue q"+class)
			}
			s.Qmgr("set node "+s.Server+" resources_available.ncpus=12", "delete resource nodetype")
			testenv.Must(t, exec.Command("gpasswd", "--delete", "dave", "groupA").Run())
		})
		s.set("config", s.file("qstream.yaml", settings), "priority", "true").run("setup", "--apply")
		testenv.Contains(t, s.start("doctor").expect(1), "ignores the host resource nodetype")
		s.checkResource("nodetype")
		s.run("doctor")
		s.start("run")

		for _, c := range []struct {
			owner string
			where []string
		}{
			{"alice", []string{"-q", "qa", "-l", "select=2:ncpus=1"}},
			{"alice", []string{"-l", "select=2:ncpus=1:nodetype=a"}},
			{"dave", []string{"-l", "select=1:vnode=a1+1:vnode=a2"}}, // through a supplementary group
		} {
			idle := s.starts(1, func() { s.Submit("bob", c.where...) })[0]
			testenv.Contains(t, idle.text, "(a1:ncpus=1)", "(a2:ncpus=1)")
			guest := s.Submit("carol", c.where...)
			s.As("carol", "qalter", "-p", "1023", guest)
			owner := s.Submit(c.owner, c.where...)
			s.Await("the owner's priority", func() bool { return s.Attribute(owner, "Resource_List.owner_priority") == "100" })
			testenv.Equal(t, fmt.Sprint("the first start with ", c.where), s.starts(1, func() { s.Run("qdel", idle.id) })[0].id, owner)
			s.DeleteJobs()
		}
	})
}
