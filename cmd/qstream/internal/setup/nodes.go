package setup

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// describeSite declares the attributes, tags the nodes and makes the classes' queues.
func (p *Plan) describeSite(guard bool) error {
	// A site that asks only for a policy gets no attribute that it has not named, since --remove would leave it behind.
	if !guard && !p.cfg.Priority.Enabled || p.cfg.AttributesNamed {
		for _, name := range p.cfg.Attributes {
			if p.site.Resources[name] == nil {
				p.qmgr("create resource %s type=string", name).Excuse = "PBS may have a resource of that name built in."
			}
		}
	}
	nodes := p.cfg.Nodes
	if len(nodes.Classes) == 0 {
		return nil
	}
	classes, err := nodeclass.New(nodes)
	if err != nil {
		return err
	}
	if resource, exists := p.site.Resources[nodes.Resource]; !exists {
		p.qmgr("create resource %s type=string_array,flag=h", nodes.Resource)
	} else if resource["type"] != "string_array" || !strings.Contains(resource["flag"], "h") {
		return config.Invalid("nodes.resource: the server's %s is not a host resource of type string_array; choose another name", nodes.Resource)
	}
	for _, name := range slices.Sorted(maps.Keys(p.site.Nodes)) {
		p.tag(name, ClassesOf(classes, name, p.site.Nodes[name]))
	}
	for _, class := range nodes.Classes {
		queue, exists := p.site.Queues[class.Queue]
		if class.Queue == "" || queue["default_chunk."+nodes.Resource] == class.Name {
			continue
		}
		if !exists {
			p.qmgr("create queue %s queue_type=execution,default_chunk.%s=%s,enabled=true,started=true", class.Queue, nodes.Resource, class.Name)
		} else {
			p.qmgr("set queue %s default_chunk.%s=%s", class.Queue, nodes.Resource, class.Name)
		}
	}
	for _, scheduler := range p.schedulers() {
		if !slices.Contains(scheduler.Checked(), nodes.Resource) {
			p.note("Add %s to the \"resources:\" line of %s and send SIGHUP to pbs_sched.\n"+
				"Until then the scheduler ignores a job's class.", nodes.Resource, scheduler.ConfigFile())
		}
	}
	return nil
}

// ClassesOf returns the classes of a vnode, which has those of its host.
func ClassesOf(classes *nodeclass.Set, name string, node pbs.Object) []string {
	all := slices.Concat(classes.Of(name), classes.Of(cmp.Or(node["resources_available.host"], name)))
	slices.Sort(all)
	return slices.Compact(all)
}

// tag keeps the values that are no class of ours.
func (p *Plan) tag(node string, classes []string) {
	attribute := "resources_available." + p.cfg.Nodes.Resource
	has := p.site.Nodes[node].Items(attribute)
	wanted := slices.DeleteFunc(slices.Clone(has), func(value string) bool {
		return slices.ContainsFunc(p.cfg.Nodes.Classes, func(class nodeclass.Class) bool { return class.Name == value })
	})
	wanted = append(wanted, classes...)
	slices.Sort(has)
	switch slices.Sort(wanted); {
	case slices.Equal(has, wanted):
	case len(wanted) == 0:
		p.qmgr("unset node %s %s", node, attribute)
	default:
		p.qmgr(`set node %s %s="%s"`, node, attribute, strings.Join(wanted, ","))
	}
}
