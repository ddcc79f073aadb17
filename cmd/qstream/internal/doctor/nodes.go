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

func (c *checker) checkNodes(ctx context.Context, site *setup.Site) {
	c.checkClasses(site)
	for _, group := range owners.Groups(c.cfg.Nodes) {
		if _, err := owners.GroupID(ctx, group); err != nil {
			c.fail("owners", "the group "+group+" cannot be looked up",
				"check its spelling, and that getent group finds it on this host")
		}
	}
	for _, scheduler := range site.Schedulers {
		if scheduler.Config != nil {
			c.checkHostResources(site, scheduler)
		}
	}
	c.checkPlacement(site)
}

func (c *checker) checkClasses(site *setup.Site) {
	classes, err := nodeclass.New(c.cfg.Nodes)
	if err != nil {
		c.fail("nodes", err.Error(), "")
		return
	}
	members := map[string]int{}
	untagged := map[string]int{}
	for name, node := range site.Nodes {
		tags := node.Items("resources_available." + c.cfg.Nodes.Resource)
		for _, class := range setup.ClassesOf(classes, name, node) {
			members[class]++
			if !slices.Contains(tags, class) {
				untagged[class]++
			}
		}
	}
	for _, class := range c.cfg.Nodes.Classes {
		c.judgeClass(class.Name, members[class.Name], untagged[class.Name])
	}
}

func (c *checker) judgeClass(class string, members, untagged int) {
	switch {
	case members == 0:
		c.fail("nodes", "no node is of class "+class+", so its jobs wait for ever",
			"compare its hosts in nodes.classes with pbsnodes -a")
	case untagged > 0:
		c.fail("nodes", fmt.Sprintf("%d of the %d nodes of class %s are not tagged with it", untagged, members, class),
			"run qstream setup --apply")
	default:
		c.ok("nodes", "class %s has %d", class, members)
	}
}

func (c *checker) checkHostResources(site *setup.Site, scheduler setup.Scheduler) {
	checked := scheduler.Checked()
	for _, name := range slices.Sorted(maps.Keys(site.Resources)) {
		if !isHostResource(site.Resources[name]) || slices.Contains(checked, name) {
			continue
		}
		finding := "the scheduler ignores the host resource " + name + ", so a job that asks for it runs anywhere"
		remedy := `add it to the "resources:" line of ` + scheduler.ConfigFile() + ", and send SIGHUP to pbs_sched"
		if name == c.cfg.Nodes.Resource && len(c.cfg.Nodes.Classes) > 0 {
			c.fail("nodes", finding, remedy)
		} else {
			c.warn("nodes", finding, remedy)
		}
	}
}

func isHostResource(resource pbs.Object) bool { return strings.Contains(resource["flag"], "h") }

func (c *checker) checkPlacement(site *setup.Site) {
	if site.Server["node_group_enable"] != "True" {
		return
	}
	keys := site.Server.Items("node_group_key")
	for _, queue := range site.Queues {
		keys = append(keys, queue.Items("node_group_key")...)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		attribute := "resources_available." + key
		lacking := nodesWithout(site.Nodes, attribute)
		if len(lacking) == 0 {
			continue
		}
		finding := fmt.Sprintf("%d nodes, such as %s, lack the placement set key %s, "+
			"so jobs may wait while they are idle", len(lacking), lacking[0], key)
		command := pbs.CommandLine("qmgr", "-c", "set node "+lacking[0]+" "+attribute+"=VALUE")
		c.warn("nodes", finding, command+", and likewise for the others")
	}
}

func nodesWithout(nodes pbs.Objects, attribute string) (names []string) {
	for name, node := range nodes {
		if node[attribute] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// checkSuspension looks for a consumable of the server or a queue, as a licence is, that a suspended job keeps.
func (c *checker) checkSuspension(site *setup.Site) {
	const attribute = "restrict_res_to_release_on_suspend"
	released := site.Server.Items(attribute)
	if len(released) == 0 {
		return // a suspended job then releases everything
	}
	for _, name := range slices.Sorted(maps.Keys(site.Resources)) {
		resource := site.Resources[name]
		isLicence := strings.Contains(resource["flag"], "q") && !isHostResource(resource)
		if isLicence && !slices.Contains(released, name) {
			c.warn("preemption", "a suspended job keeps its "+name+", so an express job that needs it cannot preempt",
				"if the application gives it back when suspended: qmgr -c 'set server "+attribute+" += "+name+"'")
		}
	}
}
