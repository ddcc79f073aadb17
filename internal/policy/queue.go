package policy

import "github.com/qstream-hpc/qstream/internal/job"

// Queue is what the policy decides from: what each user holds, and the jobs that wait.
type Queue struct {
	Users map[string]job.Usage
	// Waiting has the queued and held jobs, by id. A job that changes is replaced, never modified.
	Waiting map[string]*job.Live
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
	if c.Reset = c.Reset || later.Reset; c.Reset {
		c.Users, c.Jobs = nil, nil
	} else {
		c.Users, c.Jobs = append(c.Users, later.Users...), append(c.Jobs, later.Jobs...)
	}
}
