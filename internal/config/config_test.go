package config_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func load(t *testing.T, text string, flags ...config.Flag) (*config.Config, error) {
	t.Setenv("PBS_CONF_FILE", testenv.Write(t, filepath.Join(t.TempDir(), "pbs.conf"), "PBS_SERVER=head:15001\nPBS_HOME=/var/spool/pbs\n"))
	return config.Load(testenv.Write(t, filepath.Join(t.TempDir(), "qstream.yaml"), text), flags...)
}

func TestFlagsThenVariablesThenTheFileThenPBS(t *testing.T) {
	t.Setenv("QSTREAM_SCHEDULER", "variable")
	t.Setenv("QSTREAM_TOPIC_PREFIX", "variable")
	cfg, err := load(t, "scheduler: file\ntopic_prefix: file\ntimezone: Asia/Tokyo\n", config.Flag{Name: "scheduler", Key: "scheduler", Value: "flag"})
	testenv.Must(t, err)
	testenv.Equal(t, "settings", []string{cfg.Scheduler, cfg.TopicPrefix, cfg.Timezone, cfg.Cluster, string(cfg.Logs)},
		[]string{"flag", "variable", "Asia/Tokyo", "head", "/var/spool/pbs/server_priv/accounting"})
}

func TestAFileAsEditorsSaveIt(t *testing.T) {
	const clean = "cluster: hpc1\nbrokers: [a:1, b:2]\npriority:\n  enabled: true\n  depth: 10\n"
	want, err := load(t, clean)
	testenv.Must(t, err)
	for name, text := range map[string]string{
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"markers and remarks": "---\n# ours\n" + clean + "\n...\n",
		"other spellings":     "cluster: 'hpc1'\nbrokers: a:1, b:2\npriority:\n  enabled: Yes\n  depth: 010\n",
	} {
		got, err := load(t, text)
		testenv.Must(t, err)
		testenv.Equal(t, name, got, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"priority:\n  dept: 3":                               `line 2: unknown key "priority.dept"`,
		"cluster: a\ncluster: b":                             "already set on line 1",
		"costs:\n  rates:\n    - core_hour: 0,05":            "with a point",
		"costs:\n  rates:\n    - core_hour:":                 "has no value",
		"costs:\n  rates:\n    - class: gpu":                 `class "gpu" is not in nodes.classes`,
		"costs:\n  boot_time: 300":                           "write it as 90s",
		"opensearch:\n  password: hunter2":                   "use password_file",
		"opensearch: https://me:hunter2@h":                   "process list",
		"timezone: CEST":                                     "not the name of a time zone",
		"version: 2":                                         "upgrade qstream",
		"priority:\n  resource: 'a;b'":                       "not a usable name",
		"nodes:\n  classes:\n    - {name: a, hosts: 'n[1-'}": "nodes.classes: a",
	} {
		_, err := load(t, text)
		if testenv.Contains(t, fmt.Sprint(err), want); !errors.Is(err, config.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
