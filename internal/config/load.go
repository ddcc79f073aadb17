package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/policy"
)

// ErrInvalid marks wrong usage or configuration, for which the command exits with status 2.
var ErrInvalid = errors.New("wrong usage or configuration")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }
func (e invalidError) Unwrap() error      { return e.error }

// Invalid is fmt.Errorf for an error that matches ErrInvalid.
func Invalid(format string, args ...any) error {
	return invalidError{fmt.Errorf(format, args...)}
}

// Flag is a setting given on the command line.
type Flag struct {
	Name  string // for messages
	Key   string // the setting's path, such as priority.depth
	Value string
}

// Load reads the file, if one is named, then the variables, then the flags.
func Load(file string, flags ...Flag) (*Config, error) {
	c := Default()
	if err := c.load(cmp.Or(file, os.Getenv("QSTREAM_CONFIG")), flags); err != nil {
		return nil, invalidError{err}
	}
	return c, nil
}

func (c *Config) load(file string, flags []Flag) error {
	root, attributes := reflect.ValueOf(c).Elem(), c.Attributes
	c.Attributes = nil
	if file != "" {
		if err := readFile(root, file); err != nil {
			return fmt.Errorf("configuration %s: %w", file, err)
		}
	}
	if err := readVariables(root, "QSTREAM"); err != nil {
		return err
	}
	for _, flag := range flags {
		setting := root
		for key := range strings.SplitSeq(flag.Key, ".") {
			setting, _ = fieldByKey(setting, key)
		}
		if err := setText(setting, flag.Value); err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
	}
	if c.AttributesNamed = c.Attributes != nil; !c.AttributesNamed {
		c.Attributes = attributes
	}
	if c.Gate.Enabled && !c.Priority.Enabled && slices.ContainsFunc(flags, func(f Flag) bool { return f.Key == "priority.enabled" }) {
		return errors.New("--priority=false: the gate is on, and needs priorities; give --gate=false too")
	}
	if err := c.fillIn(); err != nil {
		return err
	}
	return c.validate()
}

func readFile(root reflect.Value, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	documents := yaml.NewDecoder(bytes.NewReader(data))
	var first, second yaml.Node
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w (indent with spaces, and put quotes round a value that holds * [ ] : or #)", err)
	}
	if err := documents.Decode(&second); err == nil && second.Content[0].Tag != nullTag {
		return fmt.Errorf("line %d: a second YAML document begins; remove the --- before it", second.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return decoder{dir: filepath.Dir(file)}.decode(root, first.Content[0], "")
}

func readVariables(section reflect.Value, prefix string) error {
	for _, key := range keysOf(section) {
		field, _ := fieldByKey(section, key)
		name := prefix + "_" + strings.ToUpper(key)
		// QSTREAM_VERSION is too likely to name a release in somebody's install script.
		if text := os.Getenv(name); text != "" && key != "version" {
			if err := setText(field, text); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if field.Kind() == reflect.Struct {
			if err := readVariables(field, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// fillIn supplies the defaults that depend on the host or on other settings.
func (c *Config) fillIn() (err error) {
	if c.PBS, err = readPBSConf(); err != nil {
		return err
	}
	c.Cluster = cmp.Or(c.Cluster, os.Getenv("EDH_CLUSTER_ID"), c.PBS.serverHost(), "default")
	if c.Logs == "" {
		c.Logs = Path(c.PBS.AccountingDir())
	}
	c.StateDir = cmp.Or(c.StateDir, defaultStateDir())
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
		return shared
	}
	return Path(filepath.Join(cache, "qstream"))
}
