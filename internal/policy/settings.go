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
	// Measure is Jobs, or a resource. Among is the field or label whose values share the cluster.
	Measure string `key:"measure"`
	Among   string `key:"among"`
	// Shares has the values whose share is not 1.
	Shares map[string]float64 `key:"shares"`
	// Members is the sheet of who may name which project or account.
	Members    SheetPath `key:"members"`
	OverBudget string    `key:"over_budget"`
	// Depth is how many of each holder's first jobs are always ranked.
	Depth      int      `key:"depth"`
	SkipQueues []string `key:"skip_queues"`
	// Writer is always Tclsh with the gate.
	Writer string `key:"writer"`
	// CallsPerMinute is the budget of connections to PBS that all of qstream shares on a host.
	CallsPerMinute int  `key:"calls_per_minute"`
	DryRun         bool `key:"dry_run"`
}

// SheetPath names a file.
type SheetPath string

// IsDefault reports whether a rung is simply a number of its user's jobs.
func (p *Priority) IsDefault() bool {
	return p.countsUsersJobs() && len(p.Shares) == 0 && p.OverBudget != Last
}

func (p *Priority) countsUsersJobs() bool { return p.Measure == Jobs && p.Among == User }

// Jobs is the measure that counts running jobs, whatever they hold.
const Jobs = "jobs"

// The bounds of a share.
const (
	SmallestShare = 0.001
	LargestShare  = 1e6
)

// The values of priority.over_budget.
const (
	Ignore = "ignore"
	Last   = "last"
)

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
