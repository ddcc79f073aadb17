package owners

import (
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// directory stands in for NSS. A file in it named after a user or group holds what id or getent prints.
type directory struct {
	*testing.T
	dir string
}

func newDirectory(t *testing.T) directory {
	d := directory{t, t.TempDir()}
	for _, command := range []string{"id", "getent"} {
		d.set(command, "#!/bin/sh\ncd "+d.dir+`
echo "$3" >>calls
while [ -e hung ]; do sleep 0.05; done
exec cat -- "entry-$3"
`)
	}
	t.Setenv("PATH", d.dir+":"+os.Getenv("PATH"))
	d.set("entry-physics", "physics:x:501:")
	d.set("entry-chem lab", "Chem Lab:*:502:carol")
	d.set("entry-alice", "501")
	d.set("entry-bob", "100 5011")
	d.set("entry-carol", "100 501 502")
	return d
}

func (d directory) set(name, content string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o700); err != nil {
		d.Fatal(err)
	}
}

func (d directory) remove(name string) {
	if err := os.Remove(filepath.Join(d.dir, name)); err != nil {
		d.Fatal(err)
	}
}

func (d directory) calls(name string) int {
	calls, _ := os.ReadFile(filepath.Join(d.dir, "calls"))
	return strings.Count(string(calls), name+"\n")
}

func newPolicy(t *testing.T) *Policy {
	cfg := config.Default()
	cfg.Nodes.Classes = []nodeclass.Class{
		{Name: "phys", Hosts: []string{"p[1-4]"}, Owners: []string{"physics"}, Queue: "physq"},
		{Name: "chem", Hosts: []string{"c[1-4]"}, Owners: []string{"chem lab"}},
		{Name: "new", Hosts: []string{"p4", "c4", "n*"}},
	}
	policy, err := New(cfg.Nodes, cfg.Owners, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	// A look-up that outlived its test would call the next test's stand-in.
	t.Cleanup(func() { awaitLookUps(t, policy.members) })
	return policy
}

func awaitLookUps(t *testing.T, m *members) {
	testenv.Eventually(t, "the look-ups to end", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, u := range m.users {
			if u.busy {
				return false
			}
		}
		return true
	})
}

// settle makes a user's entry stale, and returns when it has been looked up again.
func settle(t *testing.T, p *Policy, name string) {
	m := p.members
	awaitLookUps(t, m)
	later := m.now().Add(refreshAfter + time.Second)
	m.now = func() time.Time { return later }
	m.inAny(t.Context(), name, nil)
	awaitLookUps(t, m)
}

func TestNoOwnersMeansNoPolicy(t *testing.T) {
	cfg := config.Default()
	cfg.Nodes.Classes = []nodeclass.Class{{Name: "new", Hosts: []string{"n*"}}}
	if policy, err := New(cfg.Nodes, cfg.Owners, slog.Default()); policy != nil || err != nil {
		t.Errorf("got %v, %v", policy, err)
	}
}

func TestWhoIsAnOwner(t *testing.T) {
	newDirectory(t)
	policy := newPolicy(t)
	for _, name := range []string{"alice", "bob", "carol"} {
		settle(t, policy, name)
	}
	for _, c := range []struct {
		why, user, queue, selects string
		want                      int
	}{
		{"own class", "alice", "workq", "2:ncpus=4:nodetype=phys", 100},
		{"a guest", "bob", "workq", "2:nodetype=phys", 10},
		{"another's class", "alice", "workq", "nodetype=chem", 10},
		{"supplementary group, its name with a blank", "carol", "workq", "nodetype=chem", 100},
		{"own queue", "alice", "physq", "1:ncpus=1", 100},
		{"own queue, no select", "alice", "physq", "", 100},
		{"a guest in the queue", "bob", "physq", "1:ncpus=1", 10},
		{"own queue, default overridden", "alice", "physq", "1:nodetype=chem", 10},
		{"overridden in another letter case", "alice", "physq", "1:NodeType=chem", 10},
		{"own host", "alice", "workq", "host=P2.example.org", 100},
		{"own vnode", "alice", "workq", "1:vnode=p2[0]", 100},
		{"own host, through a class that nobody owns", "alice", "workq", "nodetype=new:host=p4", 100},
		{"a class that only overlaps", "alice", "workq", "nodetype=new", 10},
		{"no class", "alice", "workq", "4:ncpus=1", 10},
		{"one chunk at home, the rest anywhere", "alice", "workq", "1:nodetype=phys+8:ncpus=1", 10},
		{"one chunk at home, the rest on another's", "alice", "workq", "1:nodetype=phys+8:nodetype=chem", 10},
		{"two classes, both owned", "carol", "workq", "1:nodetype=phys+8:nodetype=chem", 100},
		{"a look-alike inside a value", "alice", "workq", `1:note="x:nodetype=phys"`, 10},
	} {
		j := &job.Live{User: c.user, Queue: c.queue, Select: c.selects}
		if got := policy.Priority(t.Context(), j); got != c.want {
			t.Errorf("%s: got %d, want %d", c.why, got, c.want)
		}
	}
}

func TestJobsOwnGroupNeedsNoLookUp(t *testing.T) {
	d := newDirectory(t)
	got := newPolicy(t).Priority(t.Context(), &job.Live{User: "erin", Group: "physics", Queue: "physq"})
	if got != 100 || d.calls("erin") != 0 {
		t.Errorf("got %d after %d look-ups", got, d.calls("erin"))
	}
}

func TestOutageDemotesNobodyButLeavingDoes(t *testing.T) {
	d := newDirectory(t)
	policy := newPolicy(t)
	expect := func(when string, want int) {
		t.Helper()
		settle(t, policy, "alice")
		for range 3 {
			if got := policy.Priority(t.Context(), &job.Live{User: "alice", Queue: "physq"}); got != want {
				t.Fatalf("%s: got %d, want %d", when, got, want)
			}
		}
	}
	expect("at first", 100)
	if calls := d.calls("alice"); calls != 1 {
		t.Errorf("%d look-ups, want 1", calls)
	}
	d.remove("entry-alice")
	expect("the user does not resolve", 100)
	d.set("entry-alice", "")
	expect("id prints nothing", 100)
	d.set("entry-alice", "100")
	d.remove("entry-physics")
	expect("only local groups resolve", 100)
	d.set("entry-physics", "physics:x:501:")
	expect("she has left the group", 10)
}

func TestJobKeepsItsValueWhileDirectoryHangs(t *testing.T) {
	d := newDirectory(t)
	d.set("hung", "")
	policy := newPolicy(t)
	for _, carried := range []float64{100, 10} {
		j := &job.Live{User: "bob", Queue: "physq", Resources: job.Amounts{{Name: "owner_priority", Value: carried}}}
		if got := policy.Priority(t.Context(), j); got != int(carried) {
			t.Errorf("a job with %v got %d", carried, got)
		}
	}
	d.remove("hung")
	j := &job.Live{User: "bob", Queue: "physq", Resources: job.Amounts{{Name: "owner_priority", Value: 100}}}
	testenv.Eventually(t, "bob to be a guest", func() bool { return policy.Priority(t.Context(), j) == 10 })
}

func TestRealNSSAgreesWithEtcGroup(t *testing.T) {
	testenv.Tool(t, "getent")
	group, err := user.LookupGroupId("0")
	if err != nil {
		t.Fatal(err)
	}
	if id, err := GroupID(t.Context(), group.Name); id != "0" || err != nil {
		t.Errorf("group %s: got %q, %v", group.Name, id, err)
	}
	if ids, err := groupIDsOf(t.Context(), "root"); err != nil || ids[0] != "0" {
		t.Errorf("root: got %v, %v", ids, err)
	}
	if ids, err := groupIDsOf(t.Context(), "--version"); err == nil {
		t.Errorf("a user's name became an option: %v", ids)
	}
}
