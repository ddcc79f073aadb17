// Package setup works out the commands that make a PBS server fit qstream's
// configuration, and those that undo them. What it has done can be read from
// the server. Only settings of the site's own that it replaces are kept in a file.
package setup

import (
	"github.com/qstream-hpc/qstream/internal/config"
)

// Options are what the configuration does not say.
type Options struct {
	Guard bool
	// Program is the path of qstream, for the gate's script.
	Program string
}

// Install plans all that the configuration needs and the site lacks.
func Install(cfg *config.Config, site *Site, options Options) (*Plan, error) {
	p := &Plan{cfg: cfg, site: site}
	p.removeHookGate()
	// A site that asks only for a policy gets no attribute that it has not named, since --remove would leave it behind.
	asksForPolicy := cfg.Priority.Enabled || options.Guard
	if cfg.AttributesNamed || !asksForPolicy {
		p.declareAttributes()
	}
	if err := p.installClasses(); err != nil {
		return nil, err
	}
	if cfg.Priority.Enabled {
		if err := p.installPriority(); err != nil {
			return nil, err
		}
	}
	if cfg.Gate.Enabled {
		if err := p.installGate(options.Program); err != nil {
			return nil, err
		}
	}
	if options.Guard {
		p.installGuard()
	}
	return p, nil
}

// InstallPriority plans only what the priorities need. With an error, it returns the plan as far as it got.
func InstallPriority(cfg *config.Config, site *Site) (*Plan, error) {
	p := &Plan{cfg: cfg, site: site}
	err := p.installPriority()
	return p, err
}

// Remove plans the undoing of the priorities, the gate and the guard.
// Node classes and attributes stay, as jobs name them.
func Remove(cfg *config.Config, site *Site) *Plan {
	p := &Plan{cfg: cfg, site: site}
	p.removeHookGate()
	p.removeHooks()
	p.removeGate()
	p.removePriority()
	return p
}
