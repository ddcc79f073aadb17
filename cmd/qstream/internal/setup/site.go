package setup

import (
	"context"
	"fmt"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// Site is a PBS server's settings. The zero value is a new server with no nodes.
type Site struct {
	Server                   pbs.Object
	Resources, Queues, Nodes pbs.Objects
	// Hooks is nil if this user may not see them.
	Hooks pbs.Objects
	// Scripts are the texts of qstream's hooks that are installed.
	Scripts    map[string]string
	Schedulers []Scheduler
	Jobs       []job.Live
	// Replaced is what an earlier setup found in the place of its own settings, or nil.
	Replaced *Replaced
}

// Survey asks the server. Only root sees hooks and sched_config.
func Survey(ctx context.Context, client *pbs.Client, installation config.PBS) (*Site, error) {
	settings, err := client.Settings(ctx)
	if err != nil {
		return nil, err
	}
	site := &Site{Server: settings.Server, Queues: settings.Queues, Schedulers: readSchedulers(settings.Schedulers)}
	if site.Resources, err = client.List(ctx, "resource"); err != nil {
		return nil, err
	}
	if site.Nodes, err = client.List(ctx, "node"); err != nil {
		return nil, err
	}
	file := replacedFile(installation)
	if site.Replaced, err = readReplaced(file); err != nil {
		return nil, fmt.Errorf("reading the site's earlier settings from %s: %w", file, err)
	}
	if err := site.readHooks(ctx, client); err != nil {
		return nil, err
	}
	if site.Jobs, err = client.Jobs(ctx); err != nil {
		return nil, err
	}
	return site, nil
}

func (s *Site) readHooks(ctx context.Context, client *pbs.Client) error {
	hooks, err := client.List(ctx, "hook")
	if err != nil {
		if pbs.ResultOf(err) == pbs.Unreachable {
			return err
		}
		return nil // hooks are for root on the server's own host
	}
	s.Hooks = hooks
	s.Scripts = map[string]string{}
	for name := range hooks {
		if strings.HasPrefix(name, hookPrefix) {
			// The export fails for a hook that has no script, which then counts as out of date.
			script, _ := client.Run(ctx, "qmgr", "-c", "export hook "+name+" application/x-python default")
			s.Scripts[name] = string(script)
		}
	}
	return nil
}
