package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/policy"
)

const replacedVersion = 1

// Replaced is what a site had made of qstream's resources before setup, as with a cron job
// of its own. Afterwards the server no longer shows it, so it is kept in a file for --remove.
// The file is written even if there was nothing, and so also marks a server that setup has changed.
type Replaced struct {
	Version int `json:"version"`
	// Formulas are by the object that has them, as qmgr names it. Resources are by name.
	Formulas  map[string]string           `json:"formulas,omitempty"`
	Resources map[string]ReplacedResource `json:"resources,omitempty"`
}

// ReplacedResource is a resource as the site had it.
type ReplacedResource struct {
	Default string `json:"default"`
	Flag    string `json:"flag"`
}

// replacedFile is in PBS_HOME, which both hosts of a failover pair see, and which outlives qstream's package.
func replacedFile(installation config.PBS) string {
	return filepath.Join(installation.Home, "server_priv", "qstream-replaced.json")
}

// readReplaced returns nil if there is no file, or if this user may not read it: only root can set a formula anyway.
func readReplaced(file string) (*Replaced, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var replaced Replaced
	if err := json.Unmarshal(data, &replaced); err != nil {
		return nil, err
	}
	if replaced.Version != replacedVersion {
		return nil, fmt.Errorf("it has version %d, and this release reads %d", replaced.Version, replacedVersion)
	}
	return &replaced, nil
}

func (p *Plan) keepReplaced(formulas []formula) {
	if p.site.HasPriority(p.cfg) || p.cfg.PBS.Home == "" {
		return
	}
	replaced := Replaced{
		Version:   replacedVersion,
		Formulas:  map[string]string{},
		Resources: map[string]ReplacedResource{},
	}
	for _, setting := range p.policyResources() {
		name := setting.Resource
		if !p.site.usesItself(name) {
			continue
		}
		replaced.Resources[name] = ReplacedResource{
			Default: p.site.Server["resources_default."+name],
			Flag:    p.site.Resources[name]["flag"],
		}
		for _, f := range formulas {
			if policy.Mentions(f.text, name) {
				replaced.Formulas[f.object] = f.text
			}
		}
	}
	text, _ := json.Marshal(replaced) // it holds only strings
	p.writeFile(replacedFile(p.cfg.PBS), "600", string(text)+"\n")
	if len(replaced.Resources) > 0 {
		p.override("The server already uses qstream's resources. " +
			"Stop whatever else writes them, such as a cron job. --remove restores their defaults and the formula.")
	}
}

// usesItself tells a resource of the site's own from one that an earlier --remove had to leave behind.
func (s *Site) usesItself(name string) bool {
	resource, exists := s.Resources[name]
	inFormula := slices.ContainsFunc(s.formulas(), func(f formula) bool { return policy.Mentions(f.text, name) })
	inConfig := slices.ContainsFunc(s.Schedulers, func(each Scheduler) bool { return each.configMentions(name) })
	hasDefault := s.Server["resources_default."+name] != ""
	hasOtherFlags := exists && resource["flag"] != "r"
	return inFormula || inConfig || hasDefault || hasOtherFlags
}
