// Package config holds every setting, and reads them from flags, QSTREAM_*
// variables and one YAML file, in that order of precedence.
//
// A field's key tag is its name in the file. Its variable is the path of keys
// in upper case: priority.depth is QSTREAM_PRIORITY_DEPTH. A section given as a
// single value sets its first field, so that "gate: true", QSTREAM_GATE and
// --gate all mean gate.enabled.
package config

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Config is the whole configuration. Each stage reads the parts that concern it.
type Config struct {
	Version     int      `key:"version"`
	Logs        Path     `key:"logs"`
	Cluster     string   `key:"cluster"`
	Scheduler   string   `key:"scheduler"`
	Timezone    string   `key:"timezone"`
	Brokers     []string `key:"brokers"`
	TopicPrefix string   `key:"topic_prefix"`
	Prices      Path     `key:"prices"`
	Listen      string   `key:"listen"`
	LogLevel    string   `key:"log_level"`
	// Server is the address of a page, for the job command to ask.
	Server string `key:"server"`
	// StateDir holds the budget of calls to PBS that a host's processes share. Without it each has its own.
	StateDir Path `key:"state_dir"`
	// Attributes are the site's own job resources, which setup declares and the page groups spend by.
	Attributes []string `key:"attributes"`
	// AttributesNamed says that they are the site's choice, and not the default.
	AttributesNamed bool

	Kafka      Kafka            `key:"kafka"`
	OpenSearch OpenSearch       `key:"opensearch"`
	Snapshots  Snapshots        `key:"snapshots"`
	Usage      Usage            `key:"usage"`
	Priority   policy.Priority  `key:"priority"`
	Gate       Gate             `key:"gate"`
	Nodes      nodeclass.Nodes  `key:"nodes"`
	Owners     policy.Owners    `key:"owners"`
	Costs      tariff.Costs     `key:"costs"`
	Labels     map[string]Label `key:"labels"`
	Budgets    Budgets          `key:"budgets"`
	Page       Page             `key:"page"`

	// PBS comes from pbs.conf, not from the settings.
	PBS PBS
	// File, which may be empty, and flags are what the settings were read from.
	File  string
	flags []Flag
}

// Label names the sheet that gives each user, group, project or account a value.
type Label struct {
	From string `key:"from"`
	File Path   `key:"file"`
}

// Budgets are off without a file.
type Budgets struct {
	File Path `key:"file"`
}

// Page configures the page and the API. They ask for no login without a password.
type Page struct {
	Username     string `key:"username"`
	Password     Secret `key:"password"`
	PasswordFile Path   `key:"password_file"`
	// RunsKept is how many of the latest runs are kept in memory.
	RunsKept int `key:"runs_kept"`
}

// DefaultListen is where the page is served when no address is configured.
const DefaultListen = "127.0.0.1:8470"

// Kafka says how to connect to the brokers and how to create topics.
type Kafka struct {
	// Partitions is used when topics are created. Zero takes what exists, or the default.
	Partitions int `key:"partitions"`
	// Replication of zero suits the number of brokers.
	Replication int `key:"replication"`
	// SessionTimeout is the time after which a dead copy's partitions move.
	SessionTimeout time.Duration `key:"session_timeout"`
	TLS            TLS           `key:"tls"`
	SASL           SASL          `key:"sasl"`
}

// TLS is in use when it is enabled or any of its files is named.
type TLS struct {
	Enabled    bool `key:"enabled"`
	CAFile     Path `key:"ca_file"`
	CertFile   Path `key:"cert_file"`
	KeyFile    Path `key:"key_file"`
	SkipVerify bool `key:"insecure_skip_verify"`
}

// SASL authenticates to Kafka.
type SASL struct {
	Mechanism    string `key:"mechanism"`
	Username     string `key:"username"`
	Password     Secret `key:"password"`
	PasswordFile Path   `key:"password_file"`
	AWSRegion    string `key:"aws_region"`
}

// The values of kafka.sasl.mechanism.
const (
	Plain    = "plain"
	Scram256 = "scram-sha-256"
	Scram512 = "scram-sha-512"
	MSKIAM   = "aws-msk-iam"
)

// OpenSearch is off without a URL.
type OpenSearch struct {
	URL          string `key:"url"`
	Username     string `key:"username"`
	Password     Secret `key:"password"`
	PasswordFile Path   `key:"password_file"`
	// AWSRegion turns on SigV4.
	AWSRegion string `key:"aws_region"`
	TLS       TLS    `key:"tls"`
}

// Snapshots are the producer's periodic listings of the server's jobs.
type Snapshots struct {
	Enabled  bool          `key:"enabled"`
	Interval time.Duration `key:"interval"`
}

// Usage says which resources count as in use.
type Usage struct {
	// Resources limits usage to these names. Empty means every amount that a job requests.
	Resources []string `key:"resources"`
	// ReleasedOnSuspend repeats the server's restrict_res_to_release_on_suspend, for use without snapshots.
	ReleasedOnSuspend []string `key:"released_on_suspend"`
}

// Gate configures the program that holds a scheduling cycle until the rungs are current.
type Gate struct {
	Enabled bool `key:"enabled"`
	// Dir holds what the sink and the gate tell each other. Ordinary users must not be able to write to it.
	Dir Path `key:"dir"`
}

// Default returns the settings that apply when nothing else is said.
func Default() *Config {
	return &Config{
		Version:     fileVersion,
		Scheduler:   "openpbs-default",
		TopicPrefix: "qstream",
		LogLevel:    "info",
		Attributes:  []string{"edh_application"},
		Kafka:       Kafka{SessionTimeout: 6 * time.Second}, // the least that brokers allow by default
		Snapshots:   Snapshots{Enabled: true, Interval: time.Minute},
		Priority: policy.Priority{
			Policy:         policy.Ladder,
			Resource:       "jobs_running",
			Measure:        policy.Jobs,
			Among:          policy.User,
			OverBudget:     policy.Ignore,
			Depth:          2,
			Writer:         policy.Qalter,
			CallsPerMinute: maxCallsPerMinute,
		},
		Page:   Page{Username: "qstream", RunsKept: 2_000_000},
		Gate:   Gate{Dir: "/var/lib/qstream/gate"},
		Nodes:  nodeclass.Nodes{Resource: "nodetype"},
		Owners: policy.Owners{Resource: "owner_priority", Member: 100, Guest: 10, First: true},
		Costs: tariff.Costs{
			Currency:        job.USD,
			BootTime:        300 * time.Second,
			ChargeSuspended: true,
			Exclusive:       job.ExclusiveHeld,
			Storage: tariff.Storage{
				GBMonth:            0.08,
				ProvisionedGBMonth: 0.125,
				IOPSMonth:          0.065,
				LustreGBHour:       0.000194,
				LustreDefaultGB:    1200,
			},
		},
	}
}

// Source is the log that this host produces, and whose priorities it writes.
func (c *Config) Source() job.Source {
	return job.Source{Cluster: c.Cluster, Scheduler: c.Scheduler}
}

// Policy gathers the settings that decide the order of waiting jobs.
func (c *Config) Policy() policy.Settings {
	return policy.Settings{Priority: c.Priority, Owners: c.Owners, HasOwners: c.Nodes.HasOwners()}
}

// Tariff gathers the settings that decide a bill.
func (c *Config) Tariff() tariff.Settings {
	settings := tariff.Settings{Costs: c.Costs, Nodes: c.Nodes, Book: string(c.Prices)}
	for _, name := range c.LabelNames() {
		label := c.Labels[name]
		sheet := tariff.LabelSheet{Name: name, Field: label.From, File: string(label.File)}
		settings.Labels = append(settings.Labels, sheet)
	}
	return settings
}

// LabelNames are in the order of the alphabet.
func (c *Config) LabelNames() []string { return slices.Sorted(maps.Keys(c.Labels)) }
