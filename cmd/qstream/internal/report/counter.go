package report

import (
	"context"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// counter takes documents as a topic has them, with repeats and corrections. It counts each run once, as the
// document that the index would keep.
type counter struct {
	reports []*Report
	settler *wire.Settler
	runs    int
	err     error
}

func newCounter(reports ...*Report) *counter {
	c := &counter{reports: reports}
	c.settler = wire.NewSettler(c.count)
	return c
}

func (c *counter) add(ctx context.Context, run wire.Document) error {
	// Summing is slower than fetching, so there may never be a wait at which the end of ctx is noticed.
	if err := ctx.Err(); err != nil {
		return err
	}
	c.settler.Add(run)
	return c.err
}

// finish counts the runs that were still waiting for a correction.
func (c *counter) finish() error {
	c.settler.Finish()
	return c.err
}

func (c *counter) count(run wire.Document) {
	if c.err == nil {
		c.runs++
		c.err = Add(run.JSON, c.reports...)
	}
}
