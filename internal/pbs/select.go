package pbs

import (
	"context"
	"strings"
	"time"
)

// These ask qselect, which costs the server about a thirtieth of a listing.

// Queued returns the ids of the jobs that may start, in the server's order.
func (c *Client) Queued(ctx context.Context) ([]string, error) {
	return c.selectQueued(ctx)
}

// Prioritised returns those among them that have a priority of their own.
func (c *Client) Prioritised(ctx context.Context) ([]string, error) {
	return c.selectQueued(ctx, "-p", ".ne.0")
}

// TopJobs returns those for which a scheduler holds nodes back, and so has estimated a start.
// PBS leaves the estimate on a job that has lost that place, so estimates that have long passed are left out.
func (c *Client) TopJobs(ctx context.Context) ([]string, error) {
	passed := time.Now().Add(-10 * time.Minute)
	return c.selectQueued(ctx, "-t", "t.ge."+passed.UTC().Format("200601021504"))
}

func (c *Client) selectQueued(ctx context.Context, criteria ...string) ([]string, error) {
	output, err := c.Run(ctx, "qselect", append([]string{"-s", "QB"}, criteria...)...)
	return strings.Fields(string(output)), err
}
