package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/policy"
)

// Flag is a setting given on the command line.
type Flag struct {
	Name  string // for messages
	Key   string // the setting's path, such as priority.depth
	Value string
}

// Load reads the file, if one is named, then the variables, then the flags.
func Load(file string, flags ...Flag) (*Config, error) {
	c := Default()
	c.File = cmp.Or(file, os.Getenv("QSTREAM_CONFIG"))
	c.flags = flags
	if err := c.load(c.File, flags); err != nil {
		return nil, invalidError{err}
	}
	return c, nil
}

// Reread returns the configuration that the same command would have if it started now.
func (c *Config) Reread() (*Config, error) { return Load(c.File, c.flags...) }

func (c *Config) load(file string, flags []Flag) error {
	// The default attributes are put in last, since a site that names the same ones has still named them.
	defaultAttributes := c.Attributes
	c.Attributes = nil
	if err := c.read(file, flags); err != nil {
		return err
	}
	c.AttributesNamed = c.Attributes != nil
	if !c.AttributesNamed {
		c.Attributes = defaultAttributes
	}

	// The gate turns priorities on, which must not silently overrule a flag that turns them off.
	hasPriorityFlag := slices.ContainsFunc(flags, func(flag Flag) bool { return flag.Key == "priority.enabled" })
	if c.Gate.Enabled && hasPriorityFlag && !c.Priority.Enabled {
		return errors.New("--priority=false: the gate is on, and needs priorities; give --gate=false too")
	}
	if err := c.fillIn(); err != nil {
		return err
	}
	return c.validate()
}

// read takes the sources from the weakest to the strongest, so that each overwrites those before it.
func (c *Config) read(file string, flags []Flag) error {
	root := reflect.ValueOf(c).Elem()
	if file != "" {
		if err := readFile(root, file); err != nil {
			return fmt.Errorf("configuration %s: %w", file, err)
		}
	}
	if err := readVariables(root, ""); err != nil {
		return err
	}
	return readFlags(root, flags)
}

func readVariables(section reflect.Value, sectionPath string) error {
	for key, setting := range settingsOf(section) {
		path := childPath(sectionPath, key)
		name := variableName(path)
		// QSTREAM_VERSION is too likely to name a release in somebody's install script.
		if text := os.Getenv(name); text != "" && path != "version" {
			if err := setText(setting, text); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if setting.Kind() == reflect.Struct {
			if err := readVariables(setting, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func readFlags(root reflect.Value, flags []Flag) error {
	for _, flag := range flags {
		setting := root
		for key := range strings.SplitSeq(flag.Key, ".") {
			setting, _ = settingByKey(setting, key) // the program chooses these keys, not the user
		}
		if err := setText(setting, flag.Value); err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
	}
	return nil
}

// fillIn supplies the defaults that depend on the host or on other settings.
func (c *Config) fillIn() error {
	installation, err := readPBSConf()
	if err != nil {
		return err
	}
	c.PBS = installation
	c.Cluster = cmp.Or(c.Cluster, os.Getenv("EDH_CLUSTER_ID"), c.PBS.serverHost(), "default")
	if c.Logs == "" {
		c.Logs = Path(c.PBS.AccountingDir())
	}
	c.StateDir = cmp.Or(c.StateDir, defaultStateDir())
	c.Costs.Currency = strings.ToUpper(c.Costs.Currency)
	c.Kafka.SASL.Mechanism = strings.ToLower(c.Kafka.SASL.Mechanism)
	if c.Gate.Enabled {
		c.Priority.Enabled = true
		c.Priority.Writer = policy.Tclsh
	}
	return nil
}

// defaultStateDir is the host's for root and the service's account, and a private one for anybody else.
func defaultStateDir() Path {
	const shared = "/var/lib/qstream"
	if os.Geteuid() == 0 || unix.Access(shared, unix.W_OK) == nil {
		return shared
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return shared // with no home, the error of whatever needs the folder names state_dir
	}
	return Path(filepath.Join(cache, "qstream"))
}
