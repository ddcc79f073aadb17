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

func (p *Plan) declareAttributes() {
	for _, name := range p.cfg.Attributes {
		if p.site.Resources[name] == nil {
			p.qmgr("create resource %s type=string", name).Excuse = "PBS may have a resource of that name built in."
		}
	}
}

// installClasses tags the nodes with their classes, and makes the classes' queues.
func (p *Plan) installClasses() error {
	nodes := p.cfg.Nodes
	if len(nodes.Classes) == 0 {
		return nil
	}
	classes, err := nodeclass.New(nodes)
	if err != nil {
		return err
	}
	if err := p.declareClassResource(nodes.Resource); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.site.Nodes)) {
		p.tag(name, ClassesOf(classes, name, p.site.Nodes[name]))
	}
	for _, class := range nodes.Classes {
		p.installQueue(class)
	}
	for _, scheduler := range p.schedulers() {
		if !slices.Contains(scheduler.Checked(), nodes.Resource) {
			p.note("Add %s to the \"resources:\" line of %s and send SIGHUP to pbs_sched.\n"+
				"Until then the scheduler ignores a job's class.", nodes.Resource, scheduler.ConfigFile())
		}
	}
	return nil
}

func (p *Plan) declareClassResource(name string) error {
	resource, exists := p.site.Resources[name]
	if !exists {
		p.qmgr("create resource %s type=string_array,flag=h", name)
		return nil
	}
	if resource["type"] != "string_array" || !strings.Contains(resource["flag"], "h") {
		return config.Invalid("nodes.resource: the server's %s is not a host resource of type string_array; "+
			"choose another name", name)
	}
	return nil
}

func (p *Plan) installQueue(class nodeclass.Class) {
	attribute := "default_chunk." + p.cfg.Nodes.Resource
	queue, exists := p.site.Queues[class.Queue]
	if class.Queue == "" || queue[attribute] == class.Name {
		return
	}
	if exists {
		p.qmgr("set queue %s %s=%s", class.Queue, attribute, class.Name)
		return
	}
	p.qmgr("create queue %s queue_type=execution,%s=%s,enabled=true,started=true", class.Queue, attribute, class.Name)
}

// ClassesOf returns the classes of a vnode, which has those of its host.
func ClassesOf(classes *nodeclass.Set, name string, node pbs.Object) []string {
	host := cmp.Or(node["resources_available.host"], name)
	all := slices.Concat(classes.Of(name), classes.Of(host))
	slices.Sort(all)
	return slices.Compact(all)
}

// tag keeps the values that are no class of ours.
func (p *Plan) tag(node string, classes []string) {
	attribute := "resources_available." + p.cfg.Nodes.Resource
	has := p.site.Nodes[node].Items(attribute)
	wanted := slices.DeleteFunc(slices.Clone(has), p.isClass)
	wanted = append(wanted, classes...)
	slices.Sort(has)
	slices.Sort(wanted)
	switch {
	case slices.Equal(has, wanted):
	case len(wanted) == 0:
		p.qmgr("unset node %s %s", node, attribute)
	default:
		p.qmgr(`set node %s %s="%s"`, node, attribute, strings.Join(wanted, ","))
	}
}

func (p *Plan) isClass(name string) bool {
	return slices.ContainsFunc(p.cfg.Nodes.Classes, func(class nodeclass.Class) bool { return class.Name == name })
}
