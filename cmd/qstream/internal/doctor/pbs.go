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

func (c *checker) checkPBS(ctx context.Context) {
	const remedy = "check that the PBS server runs, and that qstat -B works for this user"
	cfg := c.cfg
	client, err := pbs.New(pbs.OptionsOf(cfg))
	if err != nil && !cfg.Priority.Enabled {
		c.skip("pbs", "not installed here, so there are no snapshots and no priorities")
		return
	}
	if err != nil {
		c.fail("pbs", err.Error(), remedy)
		return
	}
	site, err := setup.Survey(ctx, client, cfg.PBS)
	if err != nil {
		c.fail("pbs", err.Error(), remedy)
		return
	}
	c.checkVersion(site.Server["pbs_version"])
	c.checkRights(ctx, client)
	for _, scheduler := range site.Schedulers {
		if scheduler.Config == nil {
			c.skip("scheduler", scheduler.ConfigFile()+" cannot be read; run doctor as root on its host to check it")
		}
	}
	// A server that is set up for them wants these checks, whether or not --priority was given.
	if cfg.Priority.Enabled || site.HasPriority(cfg) {
		c.checkPriority(site)
		c.checkTroubles(client)
	}
	c.checkHooks(site)
	if cfg.Gate.Enabled {
		c.checkGate(ctx, client, site)
	}
	c.checkNodes(ctx, site)
	c.checkSuspension(site)
}

func (c *checker) checkVersion(version string) {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // what cannot be read counts as old
	isOld := slices.Compare([]int{major, minor, patch}, []int{22, 5, 11}) < 0
	if isOld && c.cfg.Priority.Enabled {
		const risk = "before 22.05.11 a stored job_sort_formula has been reported to stop the server from restarting"
		c.warn("pbs", "version "+version+": "+risk, "try a restart on a test server, or upgrade")
		return
	}
	c.ok("pbs", "version %s answers", version)
}

func (c *checker) checkRights(ctx context.Context, client *pbs.Client) {
	err := client.CheckRights(ctx)
	switch {
	case err == nil:
		c.ok("rights", "this user may see and alter all jobs")
	case c.cfg.Priority.Enabled:
		c.fail("rights", err.Error(), "")
	default:
		c.warn("rights", err.Error(), "")
	}
}

// checkPriority asks setup what it would still do, so that the two cannot disagree.
func (c *checker) checkPriority(site *setup.Site) {
	const stepsShown = 6
	plan, err := setup.InstallPriority(c.cfg, site)
	switch {
	case err != nil:
		c.fail("priority", err.Error(), "")
	case len(plan.Steps) > 0:
		finding := "the server lacks what these commands would do:"
		for _, step := range plan.Steps[:min(len(plan.Steps), stepsShown)] {
			finding += "\n  " + step.String()
		}
		c.fail("priority", finding, "run qstream setup --priority --apply")
	default:
		c.ok("priority", "the resource, its default and the formula are in place: %s", site.Formula())
	}
	for _, override := range plan.Overrides {
		c.warn("policy", override, "")
	}
	for _, name := range slices.Sorted(maps.Keys(site.Queues)) {
		startsNodes := site.Queues[name]["default_chunk.compute_node"] == "tbd"
		if startsNodes && !slices.Contains(c.cfg.Priority.SkipQueues, name) {
			c.warn("priority", "EDH starts new nodes for each job of queue "+name+", so no formula affects it",
				"add it to priority.skip_queues")
		}
	}
}

func (c *checker) checkTroubles(client *pbs.Client) {
	for _, trouble := range []pbs.Trouble{pbs.BudgetShort, pbs.AllRefused} {
		if ago, lately := client.Noted(trouble); lately {
			finding := fmt.Sprintf("the sink found %s ago that %s", ago.Round(time.Second), trouble.Finding)
			c.warn("priority", finding, trouble.Remedy)
		}
	}
}

func (c *checker) checkHooks(site *setup.Site) {
	if site.Hooks == nil {
		c.skip("hooks", "only root on the server's host sees them")
		return
	}
	const remedy = "run qstream setup --guard --apply"
	for _, name := range slices.Sorted(maps.Keys(site.Scripts)) {
		switch {
		case name == setup.HookGate:
			c.warn("hooks", name+" is an earlier release's gate, and does nothing", gateRemedy)
		case name != setup.Guard:
			c.warn("hooks", name+" is left from another release", "qmgr -c 'delete hook "+name+"'")
		case !site.HasCurrentGuard():
			c.warn("hooks", name+" is from another release", remedy)
		case site.Hooks[name]["enabled"] != "true":
			c.warn("hooks", name+" is disabled", remedy)
		default:
			c.ok("hooks", "%s is installed and current", name)
		}
	}
	if site.Hooks[setup.Guard] == nil {
		c.warn("hooks", "without the guard, a user can write lines into the accounting log that look like records",
			remedy)
	}
}
