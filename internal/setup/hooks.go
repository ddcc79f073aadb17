package setup

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/deploy/hooks"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const hookPrefix = "qstream_"

// The names of the hooks on the server.
const (
	Gate  = hookPrefix + "gate"
	Guard = hookPrefix + "guard"
)

// The guard comes last, to see what other hooks have set. The gate comes first, before any of them acts on a start.
var hookSettings = map[string][][2]string{
	Gate:  {{"event", "runjob"}, {"order", "1"}, {"enabled", "true"}},
	Guard: {{"event", "queuejob,modifyjob,resvsub"}, {"order", "1000"}, {"enabled", "true"}},
}

// Script is the text of a hook as this release installs it, or "" for a name that it does not know.
func Script(name string, cfg *config.Config, site *Site) string {
	text, _ := hooks.Files.ReadFile(strings.TrimPrefix(name, hookPrefix) + ".py")
	dir, _ := filepath.Abs(string(cfg.Gate.Dir))
	settings, _ := json.Marshal(map[string]any{ // strings and a number, which Python reads alike
		"dir": dir, "accounting": cfg.PBS.AccountingDir(), "bin": filepath.Join(cfg.PBS.Exec, "bin"), "express": site.expressPriority(),
	})
	return strings.Replace(string(text), "SETTINGS = {}", "SETTINGS = "+string(settings), 1)
}

// HasCurrentScript reports whether a hook's text is what setup would install.
func (s *Site) HasCurrentScript(name string, cfg *config.Config) bool {
	return strings.TrimSpace(s.Scripts[name]) == strings.TrimSpace(Script(name, cfg, s))
}

func (p *Plan) installHook(name string) {
	if p.site.Hooks[name] == nil {
		p.qmgr("create hook %s", name)
	}
	if !p.site.HasCurrentScript(name, p.cfg) {
		p.qmgr("import hook %s application/x-python default -", name).Input = Script(name, p.cfg, p.site)
	}
	for _, setting := range hookSettings[name] {
		if p.site.Hooks[name][setting[0]] != setting[1] {
			p.qmgr(`set hook %s %s="%s"`, name, setting[0], setting[1])
		}
	}
}

// Doorbells are the jobs that are parked to wake the scheduler.
func (s *Site) Doorbells() (ids []string) {
	for _, job := range s.Jobs {
		if job.Queue == wire.DoorbellQueue && job.User == wire.DoorbellUser && pbs.CheckID(job.ID, "") == nil {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

func (p *Plan) installGate() {
	const name = wire.DoorbellQueue
	queue := p.site.Queues[name]
	if queue == nil {
		p.qmgr("create queue %s queue_type=execution,started=false,enabled=false", name)
	} else if queue["started"] == "True" {
		p.qmgr("set queue %s started=false", name)
	}
	lacksDoorbell := len(p.site.Doorbells()) == 0
	if lacksDoorbell {
		p.qmgr("set queue %s enabled=true", name)
		p.Steps = append(p.Steps, Step{User: wire.DoorbellUser, Command: "qsub", Args: []string{"-q", name, "-N", "qstream_doorbell", "-m", "n", "--", "/bin/true"}})
	}
	if lacksDoorbell || queue["enabled"] == "True" {
		p.qmgr("set queue %s enabled=false", name).always = true // or users could send jobs to wait there for ever
	}
	p.installHook(Gate)
}

func (p *Plan) removeHooks() {
	for _, name := range slices.Sorted(maps.Keys(p.site.Scripts)) {
		p.qmgr("delete hook %s", name)
	}
	if p.site.Queues[wire.DoorbellQueue] == nil {
		return
	}
	if ids := p.site.Doorbells(); len(ids) > 0 {
		// Its release starts a cycle, in case the gate has just deferred one.
		p.Steps = append(p.Steps, Step{Command: "qhold", Args: ids}, Step{Command: "qrls", Args: ids})
		p.Steps = append(p.Steps, Step{Command: "qdel", Args: append([]string{"-x"}, ids...)})
	}
	p.qmgr("delete queue %s", wire.DoorbellQueue).Excuse = "The queue can go when the server's history has forgotten its jobs. Run this again then."
}
