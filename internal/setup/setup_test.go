package setup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func script(plan *Plan, err error) string {
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	plan.Print(&text)
	return text.String()
}

func withPriority() *config.Config {
	cfg := config.Default()
	cfg.Priority.Enabled = true
	return cfg
}

func TestPriorityKeepsTheSitesFormulaAndGivesItBack(t *testing.T) {
	site := &Site{Server: pbs.Object{"job_sort_formula": "job_priority + (ncpus)"}, Jobs: []wire.Job{
		{ID: "1[].h", State: wire.Held}, {ID: "2.h", State: wire.Running}, {ID: "-x", State: wire.Queued},
	}}
	const both = "(job_priority + (ncpus)) + 2048*(-jobs_running)"
	testenv.Equal(t, "setup", script(Install(withPriority(), site, false)), `qmgr -c 'create resource jobs_running type=long,flag=r'
qmgr -c 'set server resources_default.jobs_running=100000'
qalter -l jobs_running=100000 '1[].h'
qmgr -c 'set server job_sort_formula="`+both+`"'
`)
	site = &Site{
		Server:    pbs.Object{"job_sort_formula": both, "resources_default.jobs_running": "100000"},
		Resources: pbs.Objects{"jobs_running": {"type": "long", "flag": "r"}},
		Jobs:      []wire.Job{{ID: "1.h", State: wire.Queued, Resources: wire.Amounts{{Name: "jobs_running"}}}},
	}
	testenv.Equal(t, "again", script(Install(withPriority(), site, false)), "# Nothing to do.\n")
	testenv.Contains(t, script(Remove(config.Default(), site), nil), `qmgr -c 'set server job_sort_formula="job_priority + (ncpus)"'
qmgr -c 'unset server resources_default.jobs_running'
# The resource jobs_running does no harm, and can go when no job has it`)
}

func TestAFormulaOfTheSitesOwnMakingStays(t *testing.T) {
	site := &Site{Server: pbs.Object{"job_sort_formula": "ncpus - 5*jobs_running"}}
	for _, text := range []string{script(Install(withPriority(), site, false)), script(Remove(config.Default(), site), nil)} {
		if testenv.Contains(t, text, "a form of the site's own"); strings.Contains(text, "set server job_sort_formula") {
			t.Error(text)
		}
	}
}

func TestAThresholdThatWouldBlockEveryJobIsRefused(t *testing.T) {
	_, err := Install(withPriority(), &Site{Schedulers: pbs.Objects{"default": {"job_sort_formula_threshold": "0"}}}, false)
	testenv.Contains(t, fmt.Sprint(err), "unset sched default job_sort_formula_threshold")
}

func TestNodesAreTaggedAndKeepOtherValues(t *testing.T) {
	cfg := config.Default()
	cfg.Nodes.Classes = []config.NodeClass{{Name: "new", Hosts: []string{"n[01-02]"}, Queue: "newq"}, {Name: "gpu", Hosts: []string{"n02"}}}
	site := &Site{Nodes: pbs.ReadObjects(`Node n01
    resources_available.nodetype = new

Node n02[0]
    resources_available.host = n02
    resources_available.nodetype = their,
	own

Node n03
    resources_available.nodetype = new
`)}
	testenv.Contains(t, script(Install(cfg, site, false)), `qmgr -c 'create resource edh_application type=string'
qmgr -c 'create resource nodetype type=string_array,flag=h'
qmgr -c 'set node n02[0] resources_available.nodetype="gpu,new,own,their"'
qmgr -c 'unset node n03 resources_available.nodetype'
qmgr -c 'create queue newq queue_type=execution,default_chunk.nodetype=new,enabled=true,started=true'
# Add nodetype to the "resources:" line`)
}
