package setup

import (
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/deploy/hooks"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

const hookPrefix = "qstream_"

// The names of hooks on the server.
const (
	Guard = hookPrefix + "guard"
	// HookGate is the gate of an earlier release, which setup only removes.
	HookGate = hookPrefix + "gate"
)

// The guard comes last, to see what other hooks have set.
var guardSettings = []struct{ name, value string }{
	{"event", "queuejob,modifyjob,resvsub"},
	{"order", "1000"},
	{"enabled", "true"},
}

func guardScript() string {
	text, _ := hooks.Files.ReadFile("guard.py") // it is embedded
	return string(text)
}

// HasCurrentGuard reports whether the guard's text is what setup would install.
func (s *Site) HasCurrentGuard() bool {
	return strings.TrimSpace(s.Scripts[Guard]) == strings.TrimSpace(guardScript())
}

func (p *Plan) installGuard() {
	if p.site.Hooks[Guard] == nil {
		p.qmgr("create hook %s", Guard)
	}
	if !p.site.HasCurrentGuard() {
		p.qmgr("import hook %s application/x-python default -", Guard).Input = guardScript()
	}
	for _, setting := range guardSettings {
		if p.site.Hooks[Guard][setting.name] != setting.value {
			p.qmgr(`set hook %s %s="%s"`, Guard, setting.name, setting.value)
		}
	}
}

func (p *Plan) removeHooks() {
	for _, name := range slices.Sorted(maps.Keys(p.site.Scripts)) {
		if name != HookGate {
			p.qmgr("delete hook %s", name)
		}
	}
}

// removeHookGate removes the earlier gate, with the job that it had parked in a queue of its own.
func (p *Plan) removeHookGate() {
	if p.site.Hooks[HookGate] != nil {
		p.qmgr("delete hook %s", HookGate)
		// A cycle whose starts the hook rejected does not come back by itself.
		step := p.qmgr("%s", pbs.CycleDirective(pbs.DefaultScheduler))
		step.comment = "This leaves scheduling as it is, and starts a cycle if it is on."
	}
	if p.site.Queues[job.DoorbellQueue] == nil {
		return
	}
	for _, j := range p.site.Jobs {
		if j.Queue == job.DoorbellQueue && j.User == "daemon" && pbs.CheckID(j.ID, "") == nil {
			p.add(Step{Command: "qdel", Args: []string{"-x", j.ID}})
		}
	}
	step := p.qmgr("delete queue %s", job.DoorbellQueue)
	step.Excuse = "The queue does no harm, and can go when the server's history has forgotten its jobs. " +
		"Run this again then."
}
