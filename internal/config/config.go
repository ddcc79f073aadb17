// Package config holds every setting, and reads them from flags, QSTREAM_*
// variables and one YAML file, in that order of precedence.
//
// A field's key tag is its name in the file. Its variable is the path of keys
// in upper case: priority.depth is QSTREAM_PRIORITY_DEPTH. A section given as a
// single value sets its first field, so that "gate: true", QSTREAM_GATE and
// --gate all mean gate.enabled.
package config

import "time"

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
	// StateDir holds the budget of calls to PBS that a host's processes share. Without it each has its own.
	StateDir Path `key:"state_dir"`
	// Attributes are the site's own job resources, which setup declares and the page groups spend by.
	Attributes []string `key:"attributes"`
	// AttributesNamed says that they are the site's choice, and not the default.
	AttributesNamed bool

	Kafka      Kafka      `key:"kafka"`
	OpenSearch OpenSearch `key:"opensearch"`
	Snapshots  Snapshots  `key:"snapshots"`
	Usage      Usage      `key:"usage"`
	Priority   Priority   `key:"priority"`
	Gate       Gate       `key:"gate"`
	Nodes      Nodes      `key:"nodes"`
	Owners     Owners     `key:"owners"`
	Costs      Costs      `key:"costs"`

	// PBS comes from pbs.conf, not from the settings.
	PBS PBS
}

// Path is a file or folder. In the configuration file it is relative to that file.
type Path string

// Kafka says how to connect to the brokers and how to create topics.
type Kafka struct {
	// Partitions is used when topics are created. Zero takes what exists, or the default.
	Partitions int `key:"partitions"`
	// Replication of zero suits the number of brokers.
	Replication int  `key:"replication"`
	TLS         TLS  `key:"tls"`
	SASL        SASL `key:"sasl"`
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

// Priority configures the qalter sink.
type Priority struct {
	// Enabled lets run and setup touch priorities.
	Enabled  bool   `key:"enabled"`
	Policy   string `key:"policy"`
	Resource string `key:"resource"`
	// Depth is how many of each user's first jobs are always ranked.
	Depth      int      `key:"depth"`
	SkipQueues []string `key:"skip_queues"`
	// Writer is always Tclsh with the gate.
	Writer string `key:"writer"`
	// CallsPerMinute is the budget of connections to PBS that all of qstream shares on a host.
	CallsPerMinute int  `key:"calls_per_minute"`
	DryRun         bool `key:"dry_run"`
}

// The values of priority.policy.
const (
	Ladder = "ladder"
	// Count writes the plain count on every job.
	Count = "count"
	// NoPolicy leaves owner priority alone in force.
	NoPolicy = "none"
)

// The values of priority.writer.
const (
	Qalter = "qalter"
	Tclsh  = "tclsh"
)

// Gate configures the program that holds a scheduling cycle until the rungs are current.
type Gate struct {
	Enabled bool `key:"enabled"`
	// Dir holds what the sink and the gate tell each other. Ordinary users must not be able to write to it.
	Dir Path `key:"dir"`
}

// Nodes sorts the site's hosts into classes.
type Nodes struct {
	// Resource is the host resource that carries a node's classes.
	Resource string      `key:"resource"`
	Classes  []NodeClass `key:"classes"`
}

// NodeClass is a set of hosts, perhaps owned by some Unix groups.
type NodeClass struct {
	Name string `key:"name"`
	// Hosts are names, globs (gpu*) and ranges (n[001-018]).
	Hosts  []string `key:"hosts"`
	Owners []string `key:"owners"`
	// Queue names a queue whose jobs default to this class.
	Queue string `key:"queue"`
}

// Owners configures owner priority, which is on when any class has owners.
type Owners struct {
	Resource string `key:"resource"`
	Member   int    `key:"member"`
	Guest    int    `key:"guest"`
	// First puts ownership before running counts. False reverses that.
	First bool `key:"first"`
}

// Costs holds the rates that are not in the price book.
type Costs struct {
	// Region picks the rows of a price book that has several.
	Region          string        `key:"region"`
	BootTime        time.Duration `key:"boot_time"`
	ChargeSuspended bool          `key:"charge_suspended"`
	Storage         Storage       `key:"storage"`
	Rates           []Rate        `key:"rates"`
}

// Storage rates are in USD.
type Storage struct {
	GBMonth            float64 `key:"gb_month"`
	ProvisionedGBMonth float64 `key:"provisioned_gb_month"`
	IOPSMonth          float64 `key:"iops_month"`
	LustreGBHour       float64 `key:"lustre_gb_hour"`
	LustreDefaultGB    float64 `key:"lustre_default_gb"`
}

// Rate prices a site's own hardware, for a node class, a queue, both, or (with neither) everything else.
type Rate struct {
	Class        string  `key:"class"`
	Queue        string  `key:"queue"`
	CoreHour     float64 `key:"core_hour"`
	GPUHour      float64 `key:"gpu_hour"`
	MemoryGBHour float64 `key:"memory_gb_hour"`
	NodeHour     float64 `key:"node_hour"`
	// ResourceHour prices any other consumable, such as a licence.
	ResourceHour map[string]float64 `key:"resource_hour"`
	// NamesHardware says that the file gives one of the hardware's prices, if only as 0.
	NamesHardware bool
}

// Default returns the settings that apply when nothing else is said.
func Default() *Config {
	return &Config{
		Version:     fileVersion,
		Scheduler:   "openpbs-default",
		TopicPrefix: "qstream",
		LogLevel:    "info",
		Attributes:  []string{"edh_application"},
		Snapshots:   Snapshots{Enabled: true, Interval: time.Minute},
		Priority:    Priority{Policy: Ladder, Resource: "jobs_running", Depth: 2, Writer: Qalter, CallsPerMinute: maxCallsPerMinute},
		Gate:        Gate{Dir: "/var/lib/qstream/gate"},
		Nodes:       Nodes{Resource: "nodetype"},
		Owners:      Owners{Resource: "owner_priority", Member: 100, Guest: 10, First: true},
		Costs: Costs{
			BootTime:        300 * time.Second,
			ChargeSuspended: true,
			Storage:         Storage{GBMonth: 0.08, ProvisionedGBMonth: 0.125, IOPSMonth: 0.065, LustreGBHour: 0.000194, LustreDefaultGB: 1200},
		},
	}
}
