package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/gate"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func (e *exam) checkPBS(ctx context.Context) {
	cfg := e.env.Config
	client, err := pbs.New(cfg)
	if err != nil && !cfg.Priority.Enabled {
		e.skip("pbs", "not installed here, so there are no snapshots and no priorities")
		return
	}
	var site *setup.Site
	if err == nil {
		site, err = setup.Survey(ctx, client)
	}
	if err != nil {
		e.fail("pbs", err.Error(), "check that the PBS server runs, and that qstat -B works for this user")
		return
	}
	e.checkVersion(site.Server["pbs_version"])
	if err := pbs.CheckOperator(site.Server); err != nil {
		report := e.warn
		if cfg.Priority.Enabled {
			report = e.fail
		}
		report("rights", err.Error(), "run qstream as root, or: qmgr -c 'set server operators += USER@HOST'")
	} else {
		e.ok("rights", "this user may see and alter all jobs")
	}
	if site.Config == nil {
		e.skip("scheduler", "sched_config cannot be read; run doctor as root on the server's host to check it")
	}
	// A server that has the resource wants these checks, whether or not --priority was given.
	if cfg.Priority.Enabled || site.Resources[cfg.Priority.Resource] != nil {
		e.checkPriority(site)
	}
	e.checkHooks(client, site)
	e.checkNodes(ctx, site)
	e.checkSuspension(site)
}

func (e *exam) checkVersion(version string) {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // what cannot be read counts as old
	if cfg := e.env.Config; cfg.Priority.Enabled && slices.Compare([]int{major, minor, patch}, []int{22, 5, 11}) < 0 {
		e.warn("pbs", "version "+version+": before 22.05.11 a stored job_sort_formula has been reported to stop the server from restarting", "try a restart on a test server, or upgrade")
	} else if cfg.Gate.Enabled && slices.Compare([]int{major, minor, patch}, []int{23, 6, 6}) < 0 {
		e.warn("pbs", "version "+version+": before 23.06.06 the server has been reported to crash in a hook after it recycled its Python", "upgrade, or do without the gate")
	} else {
		e.ok("pbs", "version %s answers", version)
	}
}

// checkPriority asks setup what it would still do, so that the two cannot disagree.
func (e *exam) checkPriority(site *setup.Site) {
	cfg := *e.env.Config
	cfg.Priority.Enabled, cfg.Gate.Enabled = true, false
	formula, _ := site.Formula()
	plan, err := setup.Install(&cfg, site, false)
	switch {
	case err != nil:
		e.fail("priority", err.Error(), "")
	case len(plan.Steps) > 0:
		finding := "the server lacks what these commands would do:"
		for _, step := range plan.Steps[:min(len(plan.Steps), 6)] {
			finding += "\n  " + step.String()
		}
		e.fail("priority", finding, "run qstream setup --priority --apply")
	default:
		e.ok("priority", "the resource, its default and the formula are in place: %s", formula)
	}
	if own := site.Schedulers["default"]["job_sort_formula"]; own != "" && own != formula {
		e.fail("priority", "the scheduler's own job_sort_formula differs from the server's", "qmgr -c 'unset sched default job_sort_formula'")
	}

	var queues []string
	for _, name := range slices.Sorted(maps.Keys(site.Queues)) {
		queue := site.Queues[name]
		if name == wire.DoorbellQueue || slices.Contains(cfg.Priority.SkipQueues, name) || !strings.EqualFold(queue["queue_type"], "execution") {
			continue
		}
		if queues = append(queues, name); queue["default_chunk.compute_node"] == "tbd" {
			e.warn("priority", "EDH starts new nodes for each job of queue "+name+", so no formula affects it", "add it to priority.skip_queues")
		}
	}
	for _, key := range []string{"by_queue", "round_robin"} {
		if site.IsOn(key) && len(queues) > 1 {
			e.warn("priority", key+" is on, so the formula sorts only within each of "+strings.Join(queues, ", "),
				fmt.Sprintf("set \"%s: False ALL\" in %s, and send SIGHUP to pbs_sched", key, site.ConfigFile()))
		}
	}
}

func (e *exam) checkHooks(client *pbs.Client, site *setup.Site) {
	cfg := e.env.Config
	if os.Geteuid() != 0 {
		e.skip("hooks", "only root sees them")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(site.Scripts)) {
		remedy := "run qstream setup --" + strings.TrimPrefix(name, "qstream_") + " --apply"
		switch {
		case setup.Script(name, cfg, site) == "":
			e.warn("hooks", name+" is left from another release", "qmgr -c 'delete hook "+name+"'")
		case !site.HasCurrentScript(name, cfg):
			e.warn("hooks", name+" is from another release, or for other settings", remedy)
		case site.Hooks[name]["enabled"] != "true":
			e.warn("hooks", name+" is disabled", remedy)
		default:
			e.ok("hooks", "%s is installed and current", name)
		}
	}
	if site.Hooks[setup.Guard] == nil {
		e.warn("hooks", "without the guard, a user can write lines into the accounting log that look like records", "run qstream setup --guard --apply")
	}
	if !cfg.Gate.Enabled {
		return
	}
	if site.Hooks[setup.Gate] == nil || len(site.Doorbells()) == 0 {
		e.fail("gate", "its hook, or its job in queue "+wire.DoorbellQueue+", is missing", "run qstream setup --gate --apply")
	}
	if _, err := client.NewSession(); err != nil {
		e.fail("gate", err.Error(), "install the package of PBS that has it")
	}
	if _, absent := os.Stat(string(cfg.Gate.Dir)); absent == nil { // the sink creates it
		if err := gate.CheckDir(string(cfg.Gate.Dir)); err != nil {
			e.fail("gate", err.Error(), "")
		}
	}
}
