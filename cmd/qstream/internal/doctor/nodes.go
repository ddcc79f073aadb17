package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/nodeclass/owners"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

func (e *exam) checkNodes(ctx context.Context, site *setup.Site) {
	nodes := e.env.Config.Nodes
	if classes, err := nodeclass.New(nodes); err != nil {
		e.fail("nodes", err.Error(), "")
	} else {
		for _, class := range nodes.Classes {
			e.checkClass(site, classes, class.Name)
		}
	}
	for _, group := range owners.Groups(nodes) {
		if _, err := owners.GroupID(ctx, group); err != nil {
			e.fail("owners", "the group "+group+" cannot be looked up", "check its spelling, and that getent group finds it on this host")
		}
	}
	for _, scheduler := range site.Schedulers {
		if scheduler.Config != nil {
			e.checkHostResources(site, scheduler)
		}
	}
	e.checkPlacement(site)
}

func (e *exam) checkHostResources(site *setup.Site, scheduler setup.Scheduler) {
	nodes := e.env.Config.Nodes
	for _, name := range slices.Sorted(maps.Keys(site.Resources)) {
		if !strings.Contains(site.Resources[name]["flag"], "h") || slices.Contains(scheduler.Checked(), name) {
			continue
		}
		report := e.warn
		if name == nodes.Resource && len(nodes.Classes) > 0 {
			report = e.fail
		}
		report("nodes", "the scheduler ignores the host resource "+name+", so a job that asks for it runs anywhere",
			"add it to the \"resources:\" line of "+scheduler.ConfigFile()+", and send SIGHUP to pbs_sched")
	}
}

func (e *exam) checkClass(site *setup.Site, classes *nodeclass.Set, class string) {
	members, untagged := 0, 0
	for name, node := range site.Nodes {
		if slices.Contains(setup.ClassesOf(classes, name, node), class) {
			if members++; !slices.Contains(node.Items("resources_available."+e.env.Config.Nodes.Resource), class) {
				untagged++
			}
		}
	}
	switch {
	case members == 0:
		e.fail("nodes", "no node is of class "+class+", so its jobs wait for ever", "compare its hosts in nodes.classes with pbsnodes -a")
	case untagged > 0:
		e.fail("nodes", fmt.Sprintf("%d of the %d nodes of class %s are not tagged with it", untagged, members, class), "run qstream setup --apply")
	default:
		e.ok("nodes", "class %s has %d", class, members)
	}
}

func (e *exam) checkPlacement(site *setup.Site) {
	if site.Server["node_group_enable"] != "True" {
		return
	}
	keys := site.Server.Items("node_group_key")
	for _, queue := range site.Queues {
		keys = append(keys, queue.Items("node_group_key")...)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		lacking := slices.DeleteFunc(slices.Sorted(maps.Keys(site.Nodes)), func(name string) bool { return site.Nodes[name]["resources_available."+key] != "" })
		if len(lacking) > 0 {
			e.warn("nodes", fmt.Sprintf("%d nodes, such as %s, lack the placement set key %s, so jobs may wait while they are idle", len(lacking), lacking[0], key),
				pbs.CommandLine("qmgr", "-c", "set node "+lacking[0]+" resources_available."+key+"=VALUE")+", and likewise for the others")
		}
	}
}

// checkSuspension looks for a consumable of the server or a queue, as a licence is, that a suspended job keeps.
func (e *exam) checkSuspension(site *setup.Site) {
	released := site.Server.Items("restrict_res_to_release_on_suspend")
	for _, name := range slices.Sorted(maps.Keys(site.Resources)) {
		flags := site.Resources[name]["flag"]
		if len(released) > 0 && strings.Contains(flags, "q") && !strings.Contains(flags, "h") && !slices.Contains(released, name) {
			e.warn("preemption", "a suspended job keeps its "+name+", so an express job that needs it cannot preempt",
				"if the application gives it back when suspended: qmgr -c 'set server restrict_res_to_release_on_suspend += "+name+"'")
		}
	}
}
