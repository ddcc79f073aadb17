package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // a static binary may run where there is no zone database
)

// Zone is the time zone of the log's stamps. Its name is one that another host can load.
func (c *Config) Zone() (*time.Location, error) {
	name := cmp.Or(c.Timezone, c.PBS.zoneName(), os.Getenv("TZ"), hostZoneName())
	name = strings.TrimPrefix(name, ":")
	if _, inDatabase, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = inDatabase
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		const remedy = "give the log's with --timezone, such as Europe/Zurich or UTC"
		return nil, Invalid("timezone: %q is not the name of a time zone; %s", name, remedy)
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
