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
		"priority:\n  dept: 3":                                   `line 2: unknown key "priority.dept"`,
		"cluster: a\ncluster: b":                                 "already set on line 1",
		"costs:\n  rates:\n    - core_hour: 0,05":                "with a point",
		"costs:\n  rates:\n    - core_hour:":                     "has no value",
		"costs:\n  rates:\n    - class: gpu":                     `class "gpu" is not in nodes.classes`,
		"costs:\n  boot_time: 300":                               "write it as 90s",
		"opensearch:\n  password: hunter2":                       "use password_file",
		"opensearch: https://me:hunter2@h":                       "process list",
		"timezone: CEST":                                         "not the name of a time zone",
		"priority:\n  calls_per_minute: 341":                     "from 1 to 340",
		"costs:\n  rates:\n    - queue: gpu\n    - core_hour: 1": "stray dash",
		"costs:\n  rates: [{core_hour: 0,03}]":                   "decimal comma",
		"costs:\n  rates: [{queue: 'a,b', core_hour: 1}]":        "not one queue's name",
		"costs:\n  rates: [resource_hour: {mem: 1}]":             "use memory_gb_hour",
		"costs:\n  rates: [resource_hour: {Resource_List.x: 1}]": "not a usable name",
		"version: 2":                   "upgrade qstream",
		"priority:\n  resource: 'a;b'": "not a usable name",
		"nodes:\n  classes:\n    - {name: a, hosts: 'n[1-'}": "nodes.classes: a",
	} {
		_, err := load(t, text)
		if testenv.Contains(t, fmt.Sprint(err), want); !errors.Is(err, config.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAPasswordIsNeededOnlyWhenItIsUsed(t *testing.T) {
	file := testenv.Write(t, filepath.Join(t.TempDir(), "password"), "hunter2\r\n")
	cfg, err := load(t, "kafka:\n  sasl: {mechanism: plain, username: u, password_file: "+file+"}\nopensearch: {username: u, password_file: absent}")
	testenv.Must(t, err)
	password, err := cfg.Kafka.SASL.ReadPassword()
	testenv.Must(t, err)
	testenv.Equal(t, "Kafka's password", password, "hunter2")
	_, err = cfg.OpenSearch.ReadPassword()
	testenv.Contains(t, fmt.Sprint(err), "opensearch.password_file", "absent")
	_, err = config.SASL{Mechanism: config.Plain}.ReadPassword()
	testenv.Contains(t, fmt.Sprint(err), "QSTREAM_KAFKA_SASL_PASSWORD")
}

func TestTheGateDoesNotOverruleAFlag(t *testing.T) {
	_, err := load(t, "gate: true", config.Flag{Name: "priority", Key: "priority.enabled", Value: "false"})
	testenv.Contains(t, fmt.Sprint(err), "--gate=false too")
}

func TestNamingTheDefaultAttributeCounts(t *testing.T) {
	for text, named := range map[string]bool{"": false, "attributes: [edh_application]": true} {
		cfg, err := load(t, text)
		testenv.Must(t, err)
		testenv.Equal(t, text, []any{cfg.Attributes, cfg.AttributesNamed}, []any{[]string{"edh_application"}, named})
	}
}
