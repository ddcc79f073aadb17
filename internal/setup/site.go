// Package setup works out the commands that make a PBS server fit qstream's
// configuration, and those that undo them. It keeps no state of its own: what
// it has done can be read from the server.
package setup

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Site is a PBS server's settings. The zero value is a new server with no nodes.
type Site struct {
	Server                               pbs.Object
	Schedulers, Resources, Queues, Nodes pbs.Objects
	Hooks                                pbs.Objects
	// Scripts are the texts of qstream's hooks that are installed.
	Scripts map[string]string
	Jobs    []wire.Job
	// Config has the lines of sched_config by their keys. It is nil if that file cannot be read.
	Config map[string][]string
}

// Survey asks the server. Only root sees hooks and sched_config.
func Survey(ctx context.Context, client *pbs.Client) (site *Site, err error) {
	site = &Site{Scripts: map[string]string{}}
	if site.Server, err = client.Server(ctx); err != nil {
		return nil, err
	}
	for kind, objects := range map[string]*pbs.Objects{"sched": &site.Schedulers, "resource": &site.Resources, "queue": &site.Queues, "node": &site.Nodes} {
		if *objects, err = client.List(ctx, kind); err != nil {
			return nil, err
		}
	}
	if site.Hooks, err = client.List(ctx, "hook"); err != nil && os.Geteuid() == 0 {
		return nil, err
	}
	for name := range site.Hooks {
		if strings.HasPrefix(name, hookPrefix) {
			script, _ := client.Run(ctx, "qmgr", "-c", "export hook "+name+" application/x-python default") // a hook may have none
			site.Scripts[name] = string(script)
		}
	}
	if text, err := os.ReadFile(site.ConfigFile()); err == nil {
		site.Config = readSchedConfig(string(text))
	}
	site.Jobs, err = client.Jobs(ctx)
	return site, err
}

// ConfigFile is the path of the default scheduler's sched_config.
func (s *Site) ConfigFile() string {
	return filepath.Join(s.Schedulers["default"]["sched_priv"], "sched_config")
}

func readSchedConfig(text string) map[string][]string {
	lines := map[string][]string{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if key, value, ok := strings.Cut(line, ":"); ok {
			lines[strings.TrimSpace(key)] = append(lines[strings.TrimSpace(key)], strings.TrimSpace(value))
		}
	}
	return lines
}

// IsOn reports whether a switch of sched_config is on at any time of day.
func (s *Site) IsOn(key string) bool {
	for _, value := range s.Config[key] {
		if words := strings.Fields(strings.ToLower(value)); len(words) > 0 && slices.Contains([]string{"true", "yes", "on", "1"}, words[0]) {
			return true
		}
	}
	return false
}

// Checked lists the resources that the scheduler compares with what nodes have.
func (s *Site) Checked() []string {
	return pbs.Object{"": strings.Join(s.Config["resources"], ",")}.Items("")
}

// Formula returns job_sort_formula, and the object that has it, as qmgr names it.
func (s *Site) Formula() (formula, object string) {
	if own := s.Schedulers["default"][formulaAttribute]; own != "" && s.Server[formulaAttribute] == "" {
		return own, "sched default"
	}
	return s.Server[formulaAttribute], "server"
}

// expressPriority is the least Priority of an express queue.
func (s *Site) expressPriority() int {
	if priority, err := strconv.Atoi(s.Schedulers["default"]["preempt_queue_prio"]); err == nil {
		return priority
	}
	return 150
}
