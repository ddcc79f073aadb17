package doctor

import (
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func examine(cfg *config.Config, check func(*exam)) string {
	var out strings.Builder
	check(&exam{env: stage.Env{Config: cfg}, out: &out})
	return out.String()
}

func TestAWrongTimeZoneIsFound(t *testing.T) {
	cfg := config.Default()
	cfg.Logs = config.Path(testenv.Testdata("openpbs", "lifecycle"))
	for zone, want := range map[string]string{"UTC": "ok    time zone", "Asia/Kolkata": "stamps are -5h30m0s off"} {
		cfg.Timezone = zone
		testenv.Contains(t, examine(cfg, func(e *exam) { e.checkLogs(t.Context()) }), want)
	}
}

func TestWhatDefeatsTheFormula(t *testing.T) {
	site := &setup.Site{
		Schedulers: []setup.Scheduler{{Name: "default", Config: map[string][]string{"by_queue": {"True prime"}}}},
		Queues:     pbs.Objects{"a": {"queue_type": "Execution"}, "normal": {"queue_type": "Execution", "default_chunk.compute_node": "tbd"}},
	}
	check := func(e *exam) { e.checkPriority(site) }
	testenv.Contains(t, examine(config.Default(), check), "create resource jobs_running", "setup --priority --apply", "by_queue is on", "each job of queue normal")
	site.Schedulers[0].Attributes = pbs.Object{"job_sort_formula_threshold": "0"}
	testenv.Contains(t, examine(config.Default(), check), "FAIL  priority    the scheduler starts no job")
}

func TestWhyJobsWaitOrFailToPreempt(t *testing.T) {
	cfg := config.Default()
	cfg.Nodes.Classes = []nodeclass.Class{{Name: "new", Hosts: []string{"n*"}, Owners: []string{"no-such-group"}}, {Name: "gpu", Hosts: []string{"gpu*"}}}
	site := &setup.Site{
		Server:     pbs.Object{"node_group_enable": "True", "node_group_key": "switch", "restrict_res_to_release_on_suspend": "ncpus"},
		Resources:  pbs.Objects{"nodetype": {"flag": "h"}, "mylicense": {"flag": "q"}},
		Nodes:      pbs.Objects{"n1": {"resources_available.nodetype": "new", "resources_available.switch": "s1"}, "n2": {}},
		Schedulers: []setup.Scheduler{{Config: map[string][]string{"resources": {`"ncpus, mem"`}}}},
	}
	testenv.Contains(t, examine(cfg, func(e *exam) { e.checkNodes(t.Context(), site); e.checkSuspension(site) }),
		"1 of the 2 nodes of class new", "no node is of class gpu", "group no-such-group", "ignores the host resource nodetype",
		"such as n2, lack the placement set key switch", "keeps its mylicense")
}
