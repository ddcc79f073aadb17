package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // a static binary may run where there is no zone database
)

// PBS says where PBS is installed. It is empty on a host without PBS.
type PBS struct {
	Home   string
	Exec   string
	Server string
}

// AccountingDir is the folder of the server's accounting logs, or "" without PBS.
func (p PBS) AccountingDir() string {
	if p.Home == "" {
		return ""
	}
	return filepath.Join(p.Home, "server_priv", "accounting")
}

func (p PBS) serverHost() string {
	host, _, _ := strings.Cut(p.Server, ":")
	return host
}

// readPBSConf lets variables override the file, as PBS's own commands do.
func readPBSConf() (PBS, error) {
	named := os.Getenv("PBS_CONF_FILE")
	conf, err := readAssignments(cmp.Or(named, "/etc/pbs.conf"))
	if err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		return PBS{}, fmt.Errorf("cannot read PBS's configuration (PBS_CONF_FILE says where it is): %w", err)
	}
	get := func(key string) string { return cmp.Or(os.Getenv(key), conf[key]) }
	return PBS{Home: get("PBS_HOME"), Exec: get("PBS_EXEC"), Server: get("PBS_SERVER")}, nil
}

func readAssignments(file string) (map[string]string, error) {
	data, err := os.ReadFile(file)
	values := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if key, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return values, err
}

// Zone is the time zone of the log's stamps. Its name is one that another host can load.
func (c *Config) Zone() (*time.Location, error) {
	name := cmp.Or(c.Timezone, c.PBS.zoneName(), os.Getenv("TZ"), hostZoneName())
	name = strings.TrimPrefix(name, ":")
	if _, inDatabase, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = inDatabase
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, Invalid("timezone: %q is not the name of a time zone; give the log's with --timezone, such as Europe/Zurich or UTC", name)
	}
	return zone, nil
}

func (p PBS) zoneName() string {
	if p.Home == "" {
		return ""
	}
	environment, _ := readAssignments(filepath.Join(p.Home, "pbs_environment")) // without it the host's zone applies
	return environment["TZ"]
}

func hostZoneName() string {
	target, err := os.Readlink("/etc/localtime")
	if err == nil {
		return target
	}
	abbreviation, _ := time.Now().Zone()
	if abbreviation == "UTC" {
		return abbreviation
	}
	return "/etc/localtime" // a copy has lost its name, so the administrator is asked for it
}
