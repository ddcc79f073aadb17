package setup

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func script(plan *Plan, err error) string {
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	plan.Print(&text)
	return text.String()
}

func removal(site *Site) string { return script(Remove(config.Default(), site), nil) }

func withPriority() *config.Config {
	cfg := config.Default()
	cfg.Priority.Enabled = true
	return cfg
}

func TestPriorityKeepsTheSitesFormulaAndGivesItBack(t *testing.T) {
	site := &Site{Server: pbs.Object{"job_sort_formula": "job_priority + (ncpus)"}, Jobs: []job.Live{
		{ID: "1[].h", State: job.Held}, {ID: "2.h", State: job.Running}, {ID: "-x", State: job.Queued},
	}}
	const both = "(job_priority + (ncpus)) + 2048*(-jobs_running)"
	testenv.Equal(t, "setup", "\n"+script(Install(withPriority(), site, Options{})), `
# The formula job_priority + (ncpus) will outweigh one running job only where it differs by more than 2048.
qmgr -c 'create resource jobs_running type=long,flag=r'
qmgr -c 'set server resources_default.jobs_running=100000'
qalter -l jobs_running=100000 '1[].h'
qmgr -c 'set server job_sort_formula="`+both+`"'
`)
	site = &Site{
		Server:    pbs.Object{"job_sort_formula": both, "resources_default.jobs_running": "100000"},
		Resources: pbs.Objects{"jobs_running": {"type": "long", "flag": "r"}},
		Jobs:      []job.Live{{ID: "1.h", State: job.Queued, Resources: job.Amounts{{Name: "jobs_running"}}}},
	}
	testenv.Equal(t, "again", script(Install(withPriority(), site, Options{})), "# Nothing to do.\n")
	testenv.Contains(t, removal(site), `qmgr -c 'set server job_sort_formula="job_priority + (ncpus)"'
qmgr -c 'unset server resources_default.jobs_running'
# The resource jobs_running does no harm, and can go when no job has it`)
}

func TestAFormulaOfTheSitesOwnMakingStays(t *testing.T) {
	site := &Site{Server: pbs.Object{"job_sort_formula": "ncpus - 5*jobs_running"}}
	for _, text := range []string{script(Install(withPriority(), site, Options{})), removal(site)} {
		testenv.Contains(t, text, "a form of the site's own")
		if strings.Contains(text, "set server job_sort_formula") {
			t.Error(text)
		}
	}
}

func TestAFormulaThatSortsBackwardsIsRefused(t *testing.T) {
	site := &Site{Server: pbs.Object{"job_sort_formula": "ncpus + 50*jobs_running"}}
	testenv.Contains(t, script(Install(withPriority(), site, Options{})), "jobs_running has the wrong sign")
	site.Server["job_sort_formula"] = "pow(ncpus, 2) - jobs_running"
	testenv.Contains(t, script(Install(withPriority(), site, Options{})), "Check that it sorts as -jobs_running does")
}

func TestAGateDirThatOthersCanWriteToIsRefused(t *testing.T) {
	cfg := withPriority()
	cfg.Gate = config.Gate{Enabled: true, Dir: config.Path(t.TempDir())}
	testenv.Must(t, os.Chmod(string(cfg.Gate.Dir), 0o775))
	testenv.Contains(t, script(Install(cfg, &Site{}, Options{Program: "/bin/sh"})), "run chmod go-w")
}

func TestAThresholdThatWouldBlockEveryJobIsRefused(t *testing.T) {
	scheduler := Scheduler{Name: "default", Attributes: pbs.Object{"job_sort_formula_threshold": "0"}}
	_, err := Install(withPriority(), &Site{Schedulers: []Scheduler{scheduler}}, Options{})
	testenv.Contains(t, fmt.Sprint(err), "unset sched default job_sort_formula_threshold")
}

func TestNodesAreTaggedAndKeepOtherValues(t *testing.T) {
	cfg := config.Default()
	cfg.Nodes.Classes = []nodeclass.Class{
		{Name: "new", Hosts: []string{"n[01-02]"}, Queue: "newq"},
		{Name: "gpu", Hosts: []string{"n02"}},
	}
	site := &Site{Nodes: pbs.ReadObjects(`Node n01
    resources_available.nodetype = new

Node n02[0]
    resources_available.host = n02
    resources_available.nodetype = their,
	own

Node n03
    resources_available.nodetype = new
`)}
	testenv.Contains(t, script(Install(cfg, site, Options{})), `qmgr -c 'create resource edh_application type=string'
qmgr -c 'create resource nodetype type=string_array,flag=h'
qmgr -c 'set node n02[0] resources_available.nodetype="gpu,new,own,their"'
qmgr -c 'unset node n03 resources_available.nodetype'
qmgr -c 'create queue newq queue_type=execution,default_chunk.nodetype=new,enabled=true,started=true'
# Add nodetype to the "resources:" line`)
}

func TestEachSchedulerGetsTheGateOnce(t *testing.T) {
	cfg := withPriority()
	cfg.Gate = config.Gate{Enabled: true, Dir: config.Path(t.TempDir())}
	const stock = "by_queue: False ALL\nserver_dyn_res: \"lic !/bin/true\"" // with no last newline
	listed := pbs.Objects{"default": {"sched_priv": t.TempDir()}, "second": {"sched_priv": t.TempDir()}}
	for _, scheduler := range listed {
		testenv.Write(t, filepath.Join(scheduler["sched_priv"], "sched_config"), stock)
	}
	// apply runs the steps that edit files, and counts them.
	apply := func(plan *Plan, err error) (steps int) {
		testenv.Must(t, err)
		for _, step := range plan.Steps {
			if step.onHost {
				testenv.Must(t, step.run(t.Context(), nil, nil))
				steps++
			}
		}
		return steps
	}
	survey := func() *Site { return &Site{Schedulers: readSchedulers(listed)} }
	apply(Install(cfg, survey(), Options{Program: "/bin/sh"}))
	for _, scheduler := range survey().Schedulers {
		file := scheduler.Attributes["sched_priv"] + "/qstream_gate"
		want := stock + "\nserver_dyn_res: \"qstream_gate !" + file + " || echo 0\"\n"
		testenv.Equal(t, "sched_config", testenv.Read(t, scheduler.ConfigFile()), want)
		testenv.Equal(t, "its copy", testenv.Read(t, scheduler.ConfigFile()+".before-qstream"), stock)
		testenv.Contains(t, scheduler.GateScript, "/bin/sh pass-gate "+string(cfg.Gate.Dir)+" "+scheduler.Name)
	}
	testenv.Equal(t, "edits the second time", apply(Install(cfg, survey(), Options{Program: "/bin/sh"})), 0)
	apply(Remove(cfg, survey()), nil)
	for _, scheduler := range survey().Schedulers {
		testenv.Equal(t, "after --remove", testenv.Read(t, scheduler.ConfigFile())+scheduler.GateScript, stock+"\n")
		testenv.Equal(t, "its copy", testenv.Read(t, scheduler.ConfigFile()+".before-qstream"), stock)
	}
}

func TestTheSchedulerRunsNoProgramThatOthersCanChange(t *testing.T) {
	program := testenv.Write(t, filepath.Join(t.TempDir(), "qstream"), "#!")
	testenv.Must(t, os.Chmod(program, 0o775))
	testenv.Contains(t, fmt.Sprint(checkProgram(program)), "others than root can change "+program)
}

func TestASitesOwnCountsAreKeptAndRestored(t *testing.T) {
	site := &Site{
		Server:    pbs.Object{"job_sort_formula": "-jobs_running", "resources_default.jobs_running": "1000"},
		Resources: pbs.Objects{"jobs_running": {"type": "long", "flag": "r"}},
	}
	testenv.Equal(t, "before setup", len(Remove(config.Default(), site).Steps), 0)
	cfg := withPriority()
	cfg.PBS.Home = "/pbs"
	plan, err := Install(cfg, site, Options{})
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal([]byte(plan.Steps[0].Input), &site.Replaced))
	site.Server["resources_default.jobs_running"] = "100000"
	testenv.Equal(t, "after setup", fmt.Sprint(Remove(cfg, site).Steps),
		"[qmgr -c 'set server resources_default.jobs_running=1000' rm /pbs/server_priv/qstream-replaced.json]")
}

func TestRemoveGoesByWhatSetupFound(t *testing.T) {
	resources := pbs.Objects{"jobs_running": {"type": "long", "flag": "r"}}
	sortKey := Scheduler{Config: map[string][]string{"job_sort_key": {`"jobs_running LOW"`}}}
	own := &Site{Resources: resources, Schedulers: []Scheduler{sortKey}}
	testenv.Equal(t, "with the site's own sort key", len(Remove(config.Default(), own).Steps), 0)

	edited := &Site{
		Resources: resources, Replaced: &Replaced{},
		Server: pbs.Object{"job_sort_formula": "-jobs_running", "resources_default.jobs_running": "5000"},
	}
	testenv.Contains(t, removal(edited), "unset server job_sort_formula", "delete resource jobs_running")
}

func TestTheGateMakesEstimatesExactUnlessTheSiteHasChosen(t *testing.T) {
	cfg := withPriority()
	cfg.Gate = config.Gate{Enabled: true, Dir: config.Path(t.TempDir())}
	const set, unset = "set sched default opt_backfill_fuzzy=01", "unset sched default opt_backfill_fuzzy"
	for step, want := range map[string]struct{ sets, warns, unsets bool }{
		"": {sets: true}, "01": {unsets: true}, "1": {}, "off": {}, "medium": {warns: true},
	} {
		site := &Site{Schedulers: []Scheduler{{
			Name:       "default",
			Attributes: pbs.Object{"sched_priv": "/pbs/sched_priv", "opt_backfill_fuzzy": step},
			Config:     map[string][]string{"server_dyn_res": {`"qstream_gate !/pbs/sched_priv/qstream_gate"`}},
		}}}
		installation := script(Install(cfg, site, Options{Program: "/bin/sh"}))
		testenv.Equal(t, "setup sets "+step, strings.Contains(installation, set), want.sets)
		testenv.Equal(t, "setup warns of "+step, strings.Contains(installation, "keeps opt_backfill_fuzzy"), want.warns)
		testenv.Equal(t, "--remove unsets "+step, strings.Contains(removal(site), unset), want.unsets)
	}
}

func TestAPolicyAloneDeclaresOnlyAttributesThatTheSiteHasNamed(t *testing.T) {
	cfg := config.Default()
	for _, named := range []bool{false, true} {
		cfg.AttributesNamed = named
		text := script(Install(cfg, &Site{}, Options{Guard: true}))
		testenv.Equal(t, "edh_application is declared", strings.Contains(text, "resource edh_application"), named)
	}
}

func TestAClassUsesTheSitesQueueButNotAResourceOfAnotherKind(t *testing.T) {
	cfg := config.Default()
	cfg.Nodes.Classes = []nodeclass.Class{{Name: "gpu", Hosts: []string{"g*"}, Queue: "gpuq"}}
	site := &Site{Queues: pbs.Objects{"gpuq": {}}}
	testenv.Contains(t, script(Install(cfg, site, Options{})), "'set queue gpuq default_chunk.nodetype=gpu'")
	site.Resources = pbs.Objects{"nodetype": {"type": "string", "flag": "h"}}
	testenv.Contains(t, script(Install(cfg, site, Options{})), "is not a host resource of type string_array")
}

func TestAResourceLosesItsDefaultWhileItsFlagChanges(t *testing.T) {
	site := &Site{
		Server:    pbs.Object{"resources_default.jobs_running": "5"},
		Resources: pbs.Objects{"jobs_running": {"type": "long"}},
	}
	testenv.Contains(t, script(Install(withPriority(), site, Options{})), `'unset server resources_default.jobs_running'
qmgr -c 'set resource jobs_running flag=r'
qmgr -c 'set server resources_default.jobs_running=100000'`)
}

func TestTheSitesPoliciesThatTheFormulaMeetsAreNamed(t *testing.T) {
	site := &Site{
		Schedulers: []Scheduler{{
			Name:       "default",
			Attributes: pbs.Object{"attr_update_period": "60"},
			Config:     readSchedConfig("fair_share: true ALL\njob_sort_key: \"ncpus  HIGH\"\nround_robin: on # ours"),
		}},
		Queues: pbs.Objects{
			"a":         {"queue_type": "Execution", "Priority": "50"},
			"b":         {"queue_type": "Execution"},
			"elsewhere": {"queue_type": "Execution", "partition": "p2"},
			"router":    {"queue_type": "Route"},
		},
	}
	testenv.Contains(t, script(Install(withPriority(), site, Options{})),
		"# Scheduler default: the formula overrides fairshare",
		`job_sort_key ("ncpus HIGH")`,
		"attr_update_period delays",
		"round_robin is on, so the formula sorts only within each of a, b.",
		"The queue priorities of a then stop counting")
}

func TestTheGuardIsImportedBeforeItIsEnabledAndOnlyOnce(t *testing.T) {
	testenv.Equal(t, "at first", script(Install(config.Default(), &Site{}, Options{Guard: true})),
		`qmgr -c 'create hook qstream_guard'
qmgr -c 'import hook qstream_guard application/x-python default -' <<'END_OF_FILE'
`+testenv.Read(t, testenv.Root("deploy", "hooks", "guard.py"))+`END_OF_FILE
qmgr -c 'set hook qstream_guard event="queuejob,modifyjob,resvsub"'
qmgr -c 'set hook qstream_guard order="1000"'
qmgr -c 'set hook qstream_guard enabled="true"'
`)
	site := &Site{
		Hooks:   pbs.Objects{Guard: {"event": "queuejob,modifyjob,resvsub", "order": "1000", "enabled": "true"}},
		Scripts: map[string]string{Guard: guardScript()},
	}
	testenv.Equal(t, "again", script(Install(config.Default(), site, Options{Guard: true})), "# Nothing to do.\n")
	testenv.Equal(t, "--remove", removal(site), "qmgr -c 'delete hook qstream_guard'\n")
}

func TestTheEarlierGateGoesWithItsOwnJobAndNoOther(t *testing.T) {
	site := &Site{
		Hooks:   pbs.Objects{HookGate: {}},
		Scripts: map[string]string{HookGate: ""},
		Queues:  pbs.Objects{job.DoorbellQueue: {}},
		Jobs: []job.Live{
			{ID: "1.h", Queue: job.DoorbellQueue, User: "daemon"},
			{ID: "2.h", Queue: job.DoorbellQueue, User: "alice"},
			{ID: "3.h", Queue: "workq", User: "daemon"},
		},
	}
	testenv.Equal(t, "--remove", removal(site), `qmgr -c 'delete hook qstream_gate'
# This leaves scheduling as it is, and starts a cycle if it is on.
qmgr -c 'set server scheduling += false'
qdel -x 1.h
qmgr -c 'delete queue `+job.DoorbellQueue+"'\n")
}
