package policy

import "github.com/qstream-hpc/qstream/internal/job"

// Queue is what the policy decides from: what each user holds, and the jobs that wait.
type Queue struct {
	// Users has those who run, queue or have suspended a job. One whose jobs are all held is not among them.
	Users map[string]job.Usage
	// Waiting has the queued and held jobs, by id. A job that changes is replaced, never modified.
	Waiting map[string]*job.Live
	// Overspent has whoever is known to be over budget.
	Overspent Overspent
	// Freed has what has just come free on the classes of nodes that have owners.
	Freed []Room
}

// Room is processors that are free on a class of nodes.
type Room struct {
	Class string  `json:"class"`
	CPUs  float64 `json:"ncpus"`
	GPUs  float64 `json:"ngpus,omitempty"`
}

// NewQueue returns a queue with no users and no jobs.
func NewQueue() *Queue {
	return &Queue{Users: map[string]job.Usage{}, Waiting: map[string]*job.Live{}}
}

// SetUsage replaces a user's usage. A user who holds nothing leaves Users.
func (q *Queue) SetUsage(usage job.Usage) {
	if usage.Running == 0 && usage.Suspended == 0 && usage.Queued == 0 {
		delete(q.Users, usage.User)
		return
	}
	q.Users[usage.User] = usage
}

// Change says what one or more updates did to a queue.
type Change struct {
	// Reset means that the queue was replaced, and anything may have changed.
	Reset bool
	// Users are those whose counts or waiting jobs changed, perhaps more than once each.
	Users []string
	// Jobs are the ids of waiting jobs that came, changed or went.
	Jobs []string
}

// Add makes c cover a later change too.
func (c *Change) Add(later Change) {
	if c.Reset || later.Reset {
		*c = Change{Reset: true}
		return
	}
	c.Users = append(c.Users, later.Users...)
	c.Jobs = append(c.Jobs, later.Jobs...)
}
