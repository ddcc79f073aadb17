// Package tarifffiles puts a tariff together from the configuration and the files that it names.
package tarifffiles

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/labelsheet"
	"github.com/qstream-hpc/qstream/internal/tariff/pricebook"
)

// Load reads the price book and the labels' sheets. A fault in one is a fault of the configuration.
func Load(settings tariff.Settings) (*tariff.Tariff, error) {
	loaded, err := tariff.New(settings.Costs, settings.Nodes)
	if err != nil {
		return nil, err
	}
	if settings.Book != "" {
		loaded.Book, err = pricebook.Load(settings.Book, settings.Costs.Region)
		if err != nil {
			return nil, config.Invalid("%w", err)
		}
	}
	for _, source := range settings.Labels {
		label, err := labelsheet.Load(source)
		if err != nil {
			return nil, config.Invalid("%w", err)
		}
		loaded.Labels = append(loaded.Labels, label)
	}
	loaded.Digest = digestOf(settings, loaded)
	return loaded, nil
}

// digestOf goes by what was read, and not by where from, so that the same tariff has the same digest on each host.
func digestOf(settings tariff.Settings, loaded *tariff.Tariff) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%#v %#v %#v", settings.Costs, settings.Nodes.Classes, loaded.Book)
	for _, label := range loaded.Labels {
		anywhere := *label
		anywhere.File = ""
		fmt.Fprintf(digest, "%#v", anywhere)
	}
	return hex.EncodeToString(digest.Sum(nil))
}
