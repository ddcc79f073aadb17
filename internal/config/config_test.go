package config_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	return testenv.Write(t, filepath.Join(t.TempDir(), name), text)
}

func load(t *testing.T, text string, flags ...config.Flag) (*config.Config, error) {
	t.Helper()
	t.Setenv("PBS_CONF_FILE", writeFile(t, "pbs.conf", "PBS_SERVER=head:15001\nPBS_HOME=/var/spool/pbs\n"))
	return config.Load(writeFile(t, "qstream.yaml", text), flags...)
}

func mustLoad(t *testing.T, text string, flags ...config.Flag) *config.Config {
	t.Helper()
	cfg, err := load(t, text, flags...)
	testenv.Must(t, err)
	return cfg
}

func TestFlagsThenVariablesThenTheFileThenPBS(t *testing.T) {
	t.Setenv("QSTREAM_SCHEDULER", "variable")
	t.Setenv("QSTREAM_TOPIC_PREFIX", "variable")
	flag := config.Flag{Name: "scheduler", Key: "scheduler", Value: "flag"}
	cfg := mustLoad(t, "scheduler: file\ntopic_prefix: file\ntimezone: Asia/Tokyo\n", flag)
	testenv.Equal(t, "scheduler", cfg.Scheduler, "flag")
	testenv.Equal(t, "topic_prefix", cfg.TopicPrefix, "variable")
	testenv.Equal(t, "timezone", cfg.Timezone, "Asia/Tokyo")
	testenv.Equal(t, "cluster", cfg.Cluster, "head")
	testenv.Equal(t, "logs", cfg.Logs, "/var/spool/pbs/server_priv/accounting")
}

func TestAVariableIsThePathOfItsKeys(t *testing.T) {
	t.Setenv("QSTREAM_KAFKA_SASL_MECHANISM", "SCRAM-SHA-512")
	t.Setenv("QSTREAM_KAFKA_SASL_USERNAME", " u ")
	t.Setenv("QSTREAM_KAFKA_SASL_PASSWORD", " blanks count ")
	t.Setenv("QSTREAM_SNAPSHOTS", "off")
	t.Setenv("QSTREAM_COSTS_BOOT_TIME", "2m")
	t.Setenv("QSTREAM_VERSION", "v3.1.0")
	cfg := mustLoad(t, "")
	want := config.SASL{Mechanism: config.Scram512, Username: "u", Password: " blanks count "}
	testenv.Equal(t, "kafka.sasl", cfg.Kafka.SASL, want)
	testenv.Equal(t, "snapshots", cfg.Snapshots, config.Snapshots{Interval: time.Minute})
	testenv.Equal(t, "costs.boot_time", cfg.Costs.BootTime, 2*time.Minute)
	testenv.Equal(t, "a password in print", fmt.Sprint(cfg.Kafka.SASL.Password), "*****")
}

func TestABadFlagOrVariableIsNamed(t *testing.T) {
	_, err := load(t, "", config.Flag{Name: "gate", Key: "gate.enabled", Value: "maybe"})
	testenv.Equal(t, "flag", fmt.Sprint(err), `--gate: "maybe" is neither true nor false`)
	t.Setenv("QSTREAM_PRIORITY_DEPTH", "-1")
	_, err = load(t, "")
	testenv.Equal(t, "variable", fmt.Sprint(err), `QSTREAM_PRIORITY_DEPTH: "-1" is not a whole number of zero or more`)
}

func TestAPathInTheFileIsRelativeToTheFile(t *testing.T) {
	file := writeFile(t, "qstream.yaml", "prices: books/prices.csv\nlogs: /logs\n")
	t.Setenv("QSTREAM_CONFIG", file)
	t.Setenv("QSTREAM_STATE_DIR", "state")
	cfg, err := config.Load("")
	testenv.Must(t, err)
	testenv.Equal(t, "prices", string(cfg.Prices), filepath.Dir(file)+"/books/prices.csv")
	testenv.Equal(t, "logs", cfg.Logs, "/logs")
	testenv.Equal(t, "state_dir", cfg.StateDir, "state")
}

func TestRatesKeepAPriceOfZeroApartFromNone(t *testing.T) {
	cfg := mustLoad(t, `
costs:
  rates:
    - {queue: free, core_hour: 0}
    - {queue: a, resource_hour: &licences {lsdyna: 1.5}}
    - {queue: b, resource_hour: *licences}
`)
	testenv.Equal(t, "rates", cfg.Costs.Rates, []tariff.Rate{
		{Queue: "free", Given: []string{"queue", "core_hour"}},
		{Queue: "a", ResourceHour: map[string]float64{"lsdyna": 1.5}, Given: []string{"queue", "resource_hour"}},
		{Queue: "b", ResourceHour: map[string]float64{"lsdyna": 1.5}, Given: []string{"queue", "resource_hour"}},
	})
}

func TestAListOnOneLineKeepsHostRangesWhole(t *testing.T) {
	cfg := mustLoad(t, "nodes:\n  classes:\n    - name: a\n      hosts: n[1-3,7], gpu* login\n")
	testenv.Equal(t, "hosts", cfg.Nodes.Classes[0].Hosts, []string{"n[1-3,7]", "gpu*", "login"})
}

func TestAFileAsEditorsSaveIt(t *testing.T) {
	const clean = "cluster: hpc1\nbrokers: [a:1, b:2]\npriority:\n  enabled: true\n  depth: 10\n"
	want := mustLoad(t, clean)
	for name, text := range map[string]string{
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"markers and remarks": "---\n# ours\n" + clean + "\n...\n",
		"an empty section":    clean + "kafka:\n  # partitions: 3\n---\n",
		"other spellings":     "cluster: 'hpc1'\nbrokers: a:1, b:2\npriority:\n  enabled: Yes\n  depth: 010\n",
	} {
		got := mustLoad(t, text)
		got.File = want.File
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
		"costs:\n  rates: [core_hour: 1, node_hour: 1]":          "two rates apply",
		"costs:\n  rates: [resource_hour: {x: free}]":            `line 2: costs.rates.resource_hour.x: "free" is not`,
		"nodes:\n  classes: [{name: a, hosts: n}, name: a]":      "defined twice",
		"nodes:\n  classes: [name: a]":                           "has no hosts",
		"nodes:\n  classes: [queue: q, queue: q]":                "two classes name the queue",
		"nodes:\n  classes: [owners: ['a,b']]":                   `"a,b" is not a group`,

		"cluster: a\n---\nscheduler: b":     "line 2: a second YAML document",
		"priority:\n\tdepth: 3":             "indent with spaces",
		"#\ncluster:\u00a0a\nlogs: b":       "line 2 has a no-break space",
		"cluster=a":                         `expected lines of "key: value"`,
		"cluster: [a]":                      "expected a single value",
		"brokers: {a: 1}":                   "expected a list",
		"kafka: [a]":                        "expected keys with values",
		"kafka: a":                          "expected a section",
		"usage: {resource: a}":              "the keys here are resources, released_on_suspend",
		"brokers: kafka://a":                "is not host:port",
		"listen: 8470":                      "is not host:port",
		"opensearch: search:9200":           "expected a URL",
		"kafka: {sasl: {mechanism: plain}}": "needs a username",
		"kafka: {sasl: {username: u}}":      "is not one of plain,",
		"owners: {resource: jobs_running}":  "must differ",
		"snapshots: {interval: 999ms}":      "at least 1s",
		"version: 2":                        "upgrade qstream",
		"priority:\n  resource: 'a;b'":      "not a usable name",
		"nodes:\n  classes:\n    - {name: a, hosts: 'n[1-'}": "nodes.classes: a",
	} {
		_, err := load(t, text)
		testenv.Contains(t, fmt.Sprint(err), want)
		if !errors.Is(err, config.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAPasswordIsNeededOnlyWhenItIsUsed(t *testing.T) {
	file := writeFile(t, "password", "hunter2\r\n")
	cfg := mustLoad(t, `
opensearch: {username: u, password_file: absent}
kafka:
  sasl: {mechanism: plain, username: u, password_file: `+file+`}
`)
	password, err := cfg.Kafka.SASL.ReadPassword()
	testenv.Must(t, err)
	testenv.Equal(t, "Kafka's password", password, "hunter2")
	_, err = cfg.OpenSearch.ReadPassword()
	testenv.Contains(t, fmt.Sprint(err), "opensearch.password_file", "absent")
	_, err = config.SASL{Mechanism: config.Plain}.ReadPassword()
	testenv.Contains(t, fmt.Sprint(err), "QSTREAM_KAFKA_SASL_PASSWORD")
}

func TestAnUnreadablePasswordFileGetsTheOwnershipThatWorks(t *testing.T) {
	file := testenv.Unreadable(t)
	_, err := config.OpenSearch{Username: "u", PasswordFile: config.Path(file)}.ReadPassword()
	testenv.Contains(t, fmt.Sprint(err), "opensearch.password_file", file, "the group qstream and mode 0640")
}

func TestTheGateDoesNotOverruleAFlag(t *testing.T) {
	_, err := load(t, "gate: true", config.Flag{Name: "priority", Key: "priority.enabled", Value: "false"})
	testenv.Contains(t, fmt.Sprint(err), "--gate=false too")
}

func TestNamingTheDefaultAttributeCounts(t *testing.T) {
	for text, named := range map[string]bool{"": false, "attributes: [edh_application]": true} {
		cfg := mustLoad(t, text)
		testenv.Equal(t, "attributes of "+text, cfg.Attributes, []string{"edh_application"})
		testenv.Equal(t, "named by "+text, cfg.AttributesNamed, named)
	}
}

func TestOneAttemptShowsEveryFault(t *testing.T) {
	_, err := load(t, "log_level: loud\npriority: {depth: 0}")
	testenv.Contains(t, fmt.Sprint(err), `log_level: "loud" is not one of`, "priority.depth: must be at least 1")
}

func TestTheGateBringsPrioritiesOverOneConnection(t *testing.T) {
	priority := mustLoad(t, "gate: true").Priority
	testenv.Equal(t, "priority.enabled", priority.Enabled, true)
	testenv.Equal(t, "priority.writer", priority.Writer, policy.Tclsh)
}

func TestPBSsVariablesOverrideItsFileWhichMustExistIfNamed(t *testing.T) {
	t.Setenv("PBS_CONF_FILE", writeFile(t, "pbs.conf", "PBS_EXEC=\"/opt/pbs\"\r\nPBS_HOME = /pbs\nPBS_SERVER=a\n"))
	t.Setenv("PBS_SERVER", "b")
	cfg, err := config.Load("")
	testenv.Must(t, err)
	testenv.Equal(t, "PBS", cfg.PBS, config.PBS{Home: "/pbs", Exec: "/opt/pbs", Server: "b"})

	t.Setenv("PBS_CONF_FILE", filepath.Join(t.TempDir(), "absent"))
	_, err = config.Load("")
	testenv.Contains(t, fmt.Sprint(err), "PBS_CONF_FILE says where it is")
}

func TestTheZoneIsTheSettingThenTheServersThenTheHosts(t *testing.T) {
	t.Setenv("TZ", ":/usr/share/zoneinfo/Europe/Zurich")
	server := config.PBS{Home: filepath.Dir(writeFile(t, "pbs_environment", "TZ=Asia/Tokyo\n"))}
	for want, cfg := range map[string]*config.Config{
		"America/Lima":  {Timezone: "America/Lima", PBS: server},
		"Asia/Tokyo":    {PBS: server},
		"Europe/Zurich": {},
	} {
		zone, err := cfg.Zone()
		testenv.Must(t, err)
		testenv.Equal(t, "zone", zone.String(), want)
	}
}
