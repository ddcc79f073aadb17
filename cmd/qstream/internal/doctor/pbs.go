package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/pbs"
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
		site, err = setup.Survey(ctx, client, cfg)
	}
	if err != nil {
		e.fail("pbs", err.Error(), "check that the PBS server runs, and that qstat -B works for this user")
		return
	}
	e.checkVersion(site.Server["pbs_version"])
	e.checkRights(ctx, client)
	for _, scheduler := range site.Schedulers {
		if scheduler.Config == nil {
			e.skip("scheduler", scheduler.ConfigFile()+" cannot be read; run doctor as root on its host to check it")
		}
	}
	// A server that is set up for them wants these checks, whether or not --priority was given.
	if cfg.Priority.Enabled || site.HasPriority(cfg) {
		e.checkPriority(site)
		e.checkTroubles(client)
	}
	e.checkHooks(site)
	if cfg.Gate.Enabled {
		e.checkGate(ctx, client, site)
	}
	e.checkNodes(ctx, site)
	e.checkSuspension(site)
}

func (e *exam) checkVersion(version string) {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // what cannot be read counts as old
	if cfg := e.env.Config; cfg.Priority.Enabled && slices.Compare([]int{major, minor, patch}, []int{22, 5, 11}) < 0 {
		e.warn("pbs", "version "+version+": before 22.05.11 a stored job_sort_formula has been reported to stop the server from restarting", "try a restart on a test server, or upgrade")
	} else {
		e.ok("pbs", "version %s answers", version)
	}
}

func (e *exam) checkRights(ctx context.Context, client *pbs.Client) {
	err := client.CheckRights(ctx)
	switch {
	case err == nil:
		e.ok("rights", "this user may see and alter all jobs")
	case e.env.Config.Priority.Enabled:
		e.fail("rights", err.Error(), "")
	default:
		e.warn("rights", err.Error(), "")
	}
}

// checkPriority asks setup what it would still do, so that the two cannot disagree.
func (e *exam) checkPriority(site *setup.Site) {
	const stepsShown = 6
	cfg := e.env.Config
	plan, err := setup.InstallPriority(cfg, site)
	switch {
	case err != nil:
		e.fail("priority", err.Error(), "")
	case len(plan.Steps) > 0:
		finding := "the server lacks what these commands would do:"
		for _, step := range plan.Steps[:min(len(plan.Steps), stepsShown)] {
			finding += "\n  " + step.String()
		}
		e.fail("priority", finding, "run qstream setup --priority --apply")
	default:
		e.ok("priority", "the resource, its default and the formula are in place: %s", site.Formula())
	}
	for _, override := range plan.Overrides {
		e.warn("policy", override, "")
	}
	for _, name := range slices.Sorted(maps.Keys(site.Queues)) {
		if site.Queues[name]["default_chunk.compute_node"] == "tbd" && !slices.Contains(cfg.Priority.SkipQueues, name) {
			e.warn("priority", "EDH starts new nodes for each job of queue "+name+", so no formula affects it",
				"add it to priority.skip_queues")
		}
	}
}

func (e *exam) checkTroubles(client *pbs.Client) {
	for _, trouble := range []pbs.Trouble{pbs.BudgetShort, pbs.AllRefused} {
		if ago, lately := client.Noted(trouble); lately {
			e.warn("priority", fmt.Sprintf("the sink found %s ago that %s", ago.Round(time.Second), trouble.Finding), trouble.Remedy)
		}
	}
}

func (e *exam) checkHooks(site *setup.Site) {
	if site.Hooks == nil {
		e.skip("hooks", "only root on the server's host sees them")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(site.Scripts)) {
		const remedy = "run qstream setup --guard --apply"
		switch {
		case name == setup.HookGate:
			e.warn("hooks", name+" is an earlier release's gate, and does nothing", "run qstream setup --gate --apply")
		case name != setup.Guard:
			e.warn("hooks", name+" is left from another release", "qmgr -c 'delete hook "+name+"'")
		case !site.HasCurrentGuard():
			e.warn("hooks", name+" is from another release", remedy)
		case site.Hooks[name]["enabled"] != "true":
			e.warn("hooks", name+" is disabled", remedy)
		default:
			e.ok("hooks", "%s is installed and current", name)
		}
	}
	if site.Hooks[setup.Guard] == nil {
		e.warn("hooks", "without the guard, a user can write lines into the accounting log that look like records",
			"run qstream setup --guard --apply")
	}
}
