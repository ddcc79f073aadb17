package processors

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

// Settings are what the processors take from the configuration.
type Settings struct {
	// cfg is for the tariff, which follows the configuration's file.
	cfg   *config.Config
	usage usage.Settings
}

// SettingsOf picks them out.
func SettingsOf(cfg *config.Config) Settings {
	settings := Settings{
		cfg: cfg,
		usage: usage.Settings{
			Resources:         cfg.Usage.Resources,
			NotResources:      slices.Concat(cfg.Attributes, []string{cfg.Priority.Resource, cfg.Owners.Resource}),
			ReleasedOnSuspend: cfg.Usage.ReleasedOnSuspend,
			Exclusive:         cfg.Costs.Exclusive,
		},
	}
	if cfg.Nodes.HasOwners() {
		settings.usage.Owned, _ = nodeclass.New(cfg.Nodes.Owned()) // the configuration has been checked
	}
	return settings
}
