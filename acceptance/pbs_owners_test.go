//go:build pbs

package acceptance_test

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// vnodeNames are the same in all tests, since the MoM reports each that it has ever had until it is restarted.
var vnodeNames = []string{"a1", "a2", "b1", "b2", "c1", "c2", "d1", "d2"}

// addVnodes makes the cluster one of vnodes with a CPU each, until the test ends. The test must have setup tag them.
func (s server) addVnodes() {
	vnodes := "$configversion 2\n"
	for _, name := range vnodeNames {
		vnodes += name + ": resources_available.ncpus = 1\n"
	}
	mom := func(args ...string) {
		s.Run("../sbin/pbs_mom", append([]string{"-s"}, args...)...)
		s.signalDaemon("mom_priv/mom.lock", syscall.SIGHUP)
	}
	mom("insert", "qstream_test", s.file("vnodes", vnodes))
	s.Await("the vnodes", func() bool { return s.accepts("list node " + vnodeNames[len(vnodeNames)-1]) })
	s.Qmgr("set node " + s.Server + " resources_available.ncpus=0")
	s.t.Cleanup(func() {
		s.DeleteJobs()
		mom("remove", "qstream_test")
		for _, name := range vnodeNames {
			s.Qmgr("delete node " + name)
		}
		s.Qmgr("set node "+s.Server+" resources_available.ncpus=12", "delete resource nodetype")
	})
}

func TestPBSOwnersComeFirstOnTheirNodes(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		classes := []string{"a", "b", "c", "d"}
		settings := "nodes:\n  classes:\n"
		for _, class := range classes {
			const entry = "    - {name: %s, hosts: ['%[1]s[1-2]'], owners: [group%s], queue: q%[1]s}\n"
			settings += fmt.Sprintf(entry, class, strings.ToUpper(class))
		}
		s.addVnodes()
		testenv.Must(t, exec.Command("gpasswd", "--add", "dave", "groupA").Run())
		t.Cleanup(func() {
			s.DeleteJobs()
			for _, class := range classes {
				s.Qmgr("delete queue q" + class)
			}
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
			s.Await("the owner's priority", func() bool {
				return s.Attribute(owner, "Resource_List.owner_priority") == "100"
			})
			started := s.starts(1, func() { s.Run("qdel", idle.id) })
			testenv.Equal(t, fmt.Sprint("the first start with ", c.where), started[0].id, owner)
			s.DeleteJobs()
		}
	})
}
