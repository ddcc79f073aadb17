package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/deploy/hooks"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// qmgr answers from files that are named for what is asked. A request for a cycle runs the script "cycle".
const qmgr = `#!/bin/sh
cd "${0%/bin/*}"
set -- $2
case $1 in
"") cat server queues sched ;;
list) cat $2 ;;
export) cat $3 ;;
unset) exit $(cat rights) ;;
set) sh cycle ;;
esac
`

// The statuses with which PBS answers the test of rights.
const (
	unknownQueue = "170"
	noPermission = "159"
)

// standIn is a PBS installation whose commands are scripts. It begins as a healthy server without qstream.
type standIn struct {
	t   *testing.T
	dir string
	cfg *config.Config
}

func newStandIn(t *testing.T) standIn {
	t.Parallel()
	s := standIn{t: t, dir: t.TempDir(), cfg: newConfig()}
	s.cfg.PBS = config.PBS{Exec: s.dir, Home: s.dir}
	s.write("bin/qmgr", qmgr)
	s.write("bin/qstat", "#!/bin/sh\n"+`printf '{\n"pbs_server":"pbs1"\n}\n'`)
	s.write("rights", unknownQueue)
	s.write("sched_config", "")
	s.write("queues", "")
	s.write("resource", "")
	s.write("node", "")
	s.setServer()
	s.setScheduler("scheduling = True")
	return s
}

func (s standIn) write(name, text string) { testenv.Write(s.t, filepath.Join(s.dir, name), text) }

// object is spelled as qmgr lists it.
func object(title string, attributes ...string) string {
	return title + "\n    " + strings.Join(attributes, "\n    ") + "\n"
}

func (s standIn) setServer(attributes ...string) {
	s.write("server", object("Server pbs1", append(attributes, "pbs_version = 22.05.11")...))
}

func (s standIn) setScheduler(attributes ...string) {
	s.write("sched", object("Sched default", append(attributes, "sched_priv = "+s.dir)...))
}

func (s standIn) installPriorities() {
	s.setServer("job_sort_formula = -jobs_running", "resources_default.jobs_running = 100000")
	s.write("resource", object("Resource jobs_running", "type = long", "flag = r"))
}

func (s standIn) installGate() {
	s.installPriorities()
	s.cfg.Gate = config.Gate{Enabled: true, Dir: config.Path(s.dir)}
	testenv.Must(s.t, os.Chmod(s.dir, 0o755))
	s.write("bin/pbs_tclsh", "")
	s.write("qstream_gate", "#!/bin/sh")
	s.write("sched_config", `server_dyn_res: "qstream_gate !`+s.dir+`/qstream_gate || echo 0"`)
}

func (s standIn) expect(findings ...string) string {
	s.t.Helper()
	return expect(s.t, s.cfg, findings...)
}

func TestAServerWithoutQstreamHasNoFaultUntilItIsDown(t *testing.T) {
	s := newStandIn(t)
	output := s.expect("ok    pbs         version 22.05.11 answers", "ok    rights", "-     hooks       only root")
	expectNot(t, output, "FAIL")

	testenv.Must(t, os.Remove(filepath.Join(s.dir, "sched_config")))
	s.expect("sched_config cannot be read")

	s.write("bin/qmgr", "#!/bin/sh\necho cannot connect to server >&2; exit 1")
	s.expect("FAIL  pbs", "cannot connect", "Remedy: check that the PBS server runs")
}

func TestVersionAndRightsCountMoreWithPriorities(t *testing.T) {
	s := newStandIn(t)
	s.cfg.Priority.Enabled = true
	s.expect("ok    pbs")
	s.write("server", object("Server pbs1", "pbs_version = 22.05.9"))
	s.write("rights", noPermission)
	s.expect("WARN  pbs         version 22.05.9: before 22.05.11", "FAIL  rights")
	s.cfg.Priority.Enabled = false
	s.expect("ok    pbs", "WARN  rights")
}

func TestWhatDefeatsTheFormula(t *testing.T) {
	s := newStandIn(t)
	s.cfg.Priority.Enabled = true
	s.write("sched_config", "by_queue: True prime")
	s.write("queues", object("Queue a", "queue_type = Execution")+
		object("Queue normal", "queue_type = Execution", "default_chunk.compute_node = tbd"))
	s.expect("create resource jobs_running", "setup --priority --apply", "by_queue is on", "each job of queue normal")

	s.cfg.Priority.SkipQueues = []string{"normal"}
	s.setScheduler("job_sort_formula_threshold = 0")
	expectNot(t, s.expect("FAIL  priority    the scheduler starts no job"), "queue normal")
}

func TestInstalledPrioritiesAndTheSinksTroublesAreCheckedWithoutTheFlag(t *testing.T) {
	s := newStandIn(t)
	s.installPriorities()
	s.cfg.StateDir = config.Path(filepath.Join(s.dir, "state"))
	expectNot(t, s.expect("the formula are in place: -jobs_running"), "the sink found")

	client, err := pbs.New(pbs.OptionsOf(s.cfg))
	testenv.Must(t, err)
	testenv.Must(t, client.Note(pbs.BudgetShort))
	s.expect("WARN  priority    the sink found", pbs.BudgetShort.Remedy)
}

func TestHooksThatAreMissingStaleOrDisabled(t *testing.T) {
	s := newStandIn(t)
	s.write("hook", object("Hook qstream_gate")+object("Hook qstream_old")+object("Hook theirs"))
	output := s.expect("an earlier release's gate", "qmgr -c 'delete hook qstream_old'", "without the guard")
	expectNot(t, output, "theirs")

	s.write("hook", object("Hook qstream_guard", "enabled = false"))
	s.write("qstream_guard", "import pbs")
	s.expect("qstream_guard is from another release")
	guard, err := hooks.Files.ReadFile("guard.py")
	testenv.Must(t, err)
	s.write("qstream_guard", string(guard))
	s.expect("qstream_guard is disabled")
	s.write("hook", object("Hook qstream_guard", "enabled = true"))
	expectNot(t, s.expect("qstream_guard is installed and current"), "without the guard")
}

func TestWhyJobsOfAClassWait(t *testing.T) {
	s := newStandIn(t)
	s.cfg.Nodes.Classes = []nodeclass.Class{
		{Name: "new", Hosts: []string{"n*"}, Owners: []string{"no-such-group"}},
		{Name: "big", Hosts: []string{"n1"}},
		{Name: "gpu", Hosts: []string{"gpu*"}},
	}
	s.write("node", object("Node n1", "resources_available.nodetype = big,new")+object("Node n2"))
	s.write("resource", object("Resource nodetype", "flag = h")+object("Resource scratch", "flag = nh")+
		object("Resource ngpus", "flag = nh"))
	s.write("sched_config", `resources: "ncpus, ngpus"`)
	output := s.expect(
		"1 of the 2 nodes of class new",
		"ok    nodes       class big has 1",
		"no node is of class gpu",
		"group no-such-group",
		"FAIL  nodes       the scheduler ignores the host resource nodetype",
		"WARN  nodes       the scheduler ignores the host resource scratch",
	)
	expectNot(t, output, "ngpus")
}

func TestNodesOutsideThePlacementSetsAreNamed(t *testing.T) {
	s := newStandIn(t)
	s.write("node", object("Node n1", "resources_available.switch = s1")+object("Node n2"))
	s.write("queues", object("Queue a", "node_group_key = rack"))
	expectNot(t, s.expect(), "placement set")
	s.setServer("node_group_enable = True", "node_group_key = switch")
	s.expect("1 nodes, such as n2, lack the placement set key switch", "'set node n1 resources_available.rack=VALUE'")
}

func TestALicenceThatASuspendedJobKeepsIsNamed(t *testing.T) {
	s := newStandIn(t)
	s.write("resource", object("Resource kept", "flag = q")+object("Resource freed", "flag = q"))
	expectNot(t, s.expect(), "preemption")
	s.setServer("restrict_res_to_release_on_suspend = ncpus,freed")
	expectNot(t, s.expect("a suspended job keeps its kept"), "freed")
}

func TestAGateThatCannotWorkIsFoundWithoutACycle(t *testing.T) {
	s := newStandIn(t)
	s.installGate()
	s.setScheduler("scheduling = False")
	s.expect("WARN  gate        scheduler default has scheduling off")
	s.setScheduler("scheduling = True", "state = down")
	s.expect("FAIL  gate        scheduler default: it is down")
	s.write("sched_config", "")
	s.expect("sched_config does not run the gate")
	testenv.Must(t, os.Chmod(s.dir, 0o775))
	s.expect("FAIL  gate        gate.dir: other users can write")
	s.cfg.Gate.Dir += "/absent"
	testenv.Must(t, os.Remove(filepath.Join(s.dir, "bin", "pbs_tclsh")))
	s.expect("absent: no such file", "install the package of PBS that has it")
}

func TestTheGateIsJudgedByTheCycleThatWasAskedFor(t *testing.T) {
	t.Parallel()
	for outcome, want := range map[gate.Outcome]string{
		gate.Current: "ok    gate        a cycle of scheduler default passed it after 62ms",
		gate.Open:    "WARN  gate        a cycle of scheduler default passed it, but no sink is at work",
	} {
		t.Run(string(outcome), func(t *testing.T) {
			s := newStandIn(t)
			s.installGate()
			passage := fmt.Sprintf(`{"time": "2026-12-25T10:00:00Z", "waited_ns": 61800000, "recent": [%q]}`, outcome)
			s.write("cycle", `echo '{"version": 1, "body": `+passage+`}' >passage.default.json`)
			s.expect(want)
		})
	}
}
