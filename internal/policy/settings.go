package policy

// Settings are all that the policy takes from the configuration.
type Settings struct {
	Priority Priority
	Owners   Owners
	// HasOwners says that some node class has owners, which turns owner priority on.
	HasOwners bool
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

// Owners configures owner priority, which is on when any class has owners.
type Owners struct {
	Resource string `key:"resource"`
	Member   int    `key:"member"`
	Guest    int    `key:"guest"`
	// First puts ownership before running counts. False reverses that.
	First bool `key:"first"`
}
