package processors

import "github.com/qstream-hpc/qstream/internal/config"

// Settings are what the processors take from the configuration.
type Settings struct{ cfg *config.Config }

// SettingsOf picks them out.
func SettingsOf(cfg *config.Config) Settings { return Settings{cfg} }
