package processors

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

// Settings are what the processors take from the configuration.
type Settings struct {
	costs     tariff.Costs
	nodes     nodeclass.Nodes
	priceBook string
	usage     usage.Settings
}

// SettingsOf picks them out.
func SettingsOf(cfg *config.Config) Settings {
	return Settings{
		costs:     cfg.Costs,
		nodes:     cfg.Nodes,
		priceBook: string(cfg.Prices),
		usage: usage.Settings{
			Resources:         cfg.Usage.Resources,
			NotResources:      slices.Concat(cfg.Attributes, []string{cfg.Priority.Resource, cfg.Owners.Resource}),
			ReleasedOnSuspend: cfg.Usage.ReleasedOnSuspend,
			Exclusive:         cfg.Costs.Exclusive,
		},
	}
}
