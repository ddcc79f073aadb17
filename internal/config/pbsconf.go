package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	isHostWithoutPBS := named == "" && errors.Is(err, fs.ErrNotExist)
	if err != nil && !isHostWithoutPBS {
		return PBS{}, fmt.Errorf("cannot read PBS's configuration (PBS_CONF_FILE says where it is): %w", err)
	}
	get := func(key string) string { return cmp.Or(os.Getenv(key), conf[key]) }
	return PBS{Home: get("PBS_HOME"), Exec: get("PBS_EXEC"), Server: get("PBS_SERVER")}, nil
}

func readAssignments(file string) (map[string]string, error) {
	data, err := Path(file).Read()
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if key, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return values, nil
}
