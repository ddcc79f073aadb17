//go:build systemd

package systemdtest_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/qstream-hpc/qstream/internal/pbs/pbstest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// The stand-in cannot show that PBS's own programs work within the units' limits, or that the server accepts them.
func TestPBSTakesTheAltersOfRootAndOfAnOperator(t *testing.T) {
	if os.Getenv(realPBS) == "" {
		t.Skip("needs a PBS server on this host that " + realPBS + " names")
	}
	server := pbstest.Disposable(t)
	server.Qmgr("set server scheduling=false")
	s := newSiteOn(t, server)
	s.use(startServices(t))
	s.sh("qstream setup --config " + configuration + " --priority --apply")
	t.Cleanup(func() {
		s.systemctl("stop", stages...)
		server.DeleteJobs()
		s.sh("qstream setup --config " + configuration + " --remove --apply")
	})

	// The sink calls qalter, or with the gate pbs_tclsh. A user's first job gets the rung 0.
	expectAlters := func(account, withQalter, withTclsh string) {
		for user, hasGate := range map[string]bool{withQalter: false, withTclsh: true} {
			s.sh(fmt.Sprintf("echo QSTREAM_GATE=%t >/etc/qstream/qstream-sink-qalter.environment", hasGate))
			s.systemctl("restart", stages...)
			id := server.Submit(user)
			isRanked := func() bool { return server.Attribute(id, "Resource_List.jobs_running") == "0" }
			server.Await(id+" is ranked", isRanked)
			logged := fmt.Sprintf(";%s;Job Modified at request of %s@", id, account)
			s.await(fmt.Sprintf("grep -r %q %s/server_logs", logged, server.Home))
		}
	}
	expectAlters("root", "alice", "bob")

	operator := "qstream@" + s.sh("hostname -f")
	server.Qmgr("set server operators += " + operator)
	t.Cleanup(func() { server.Qmgr("set server operators -= " + operator) })
	s.becomeOperator()
	expectAlters("qstream", "carol", "dave")
}

// newSiteOn is a site whose container sees this host's PBS.
func newSiteOn(t *testing.T, server *pbstest.PBS) *site {
	c := boot(t, "--bind="+server.Home, "--bind-ro="+server.Exec,
		"--bind-ro=/etc/hosts", "--bind-ro=/etc/nsswitch.conf")
	c.append("/etc/pbs.conf", testenv.Read(t, "/etc/pbs.conf"))
	s := &site{container: c, cluster: testenv.Name(t)}
	s.install(newPackage)
	s.append(configuration, "cluster: "+s.cluster+"\npriority: true\n")
	return s
}
