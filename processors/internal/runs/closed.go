package runs

import (
	"github.com/qstream-hpc/qstream/internal/job"
)

// Closed is a run that has just ended, of which the costly details have not been read yet.
type Closed struct {
	id          string
	outcome     job.Outcome
	describedBy job.Event
	end         int64
	endUnknown  bool
	// open is nil if the log has nothing but the end.
	open *OpenRun
}

// Run puts the whole run together. It must be called before the next record is read.
func (c *Closed) Run(exclusive job.Exclusive) *job.Run {
	run := &job.Run{
		ID:          c.id,
		JobID:       c.describedBy.JobID,
		Outcome:     c.outcome,
		Start:       c.describedBy.Start,
		End:         c.end,
		EndUnknown:  c.endUnknown,
		Description: c.describedBy.Details.Description(),
	}
	if c.open != nil && run.CheckTimes() == nil {
		c.addSuspensions(run)
	}
	c.addPhases(run, exclusive)
	return run
}

func (c *Closed) addSuspensions(run *job.Run) {
	for _, span := range c.open.Suspensions {
		if span.To == 0 {
			span.To = max(run.End, span.From)
		}
		if span.To < run.Start { // a restart from a checkpoint leaves earlier ones behind
			continue
		}
		span.From = clamp(span.From, run.Span())
		span.To = clamp(span.To, run.Span())
		run.Suspensions = append(run.Suspensions, span)
	}
}
