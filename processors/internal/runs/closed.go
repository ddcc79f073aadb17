package runs

import (
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Closed is a run that has just ended, of which the costly details have not been read yet.
type Closed struct {
	// Settles has the ids of the job's earlier runs, if none of them can be corrected any more.
	Settles []string

	id string
	// ownID is the id that the run's record gives it, if it has kept that of an earlier document.
	ownID string
	// likelyCount is the run_count that the end of a run would have, if it was closed by a guess.
	likelyCount int64
	revision    int
	by          basis
	outcome     job.Outcome
	describedBy job.Event
	end         int64
	endUnknown  bool
	// written is the stamp of the record that closed it.
	written    int64
	waitedFrom int64
	booted     []string
	// open is nil if the log has nothing but the end.
	open *OpenRun
}

// IsFinal reports whether no later record can correct the run.
func (c *Closed) IsFinal() bool { return c.by == byEnd }

// IsGuess reports whether no record but its start describes the run.
func (c *Closed) IsGuess() bool { return c.by == byGuess }

// Outline is the run without its details.
func (c *Closed) Outline() wire.Run {
	jobID := strings.Clone(job.ShortID(c.describedBy.JobID))
	return wire.Run{ID: c.id, JobID: jobID, Start: c.describedBy.Start, End: c.end, Rank: c.Rank()}
}

// ID is the run_id.
func (c *Closed) ID() string { return c.id }

// Rank is as wire.Document's.
func (c *Closed) Rank() int { return 1 + c.revision }

// Touches reports whether the run, or the record that closed it, has any part in a period.
func (c *Closed) Touches(period job.Span) bool {
	span := job.Span{From: c.describedBy.Start, To: c.end}
	if c.endUnknown {
		span.To = max(c.end, c.written)
	}
	return span.Touches(period) || period.Has(c.written)
}

// Run puts the whole run together. It must be called before the next record is read.
func (c *Closed) Run(exclusive job.Exclusive) *job.Run {
	run := &job.Run{
		ID:          c.id,
		Revision:    c.revision,
		JobID:       c.describedBy.JobID,
		Outcome:     c.outcome,
		WaitedFrom:  c.waitedFrom,
		Start:       c.describedBy.Start,
		End:         c.end,
		Written:     c.written,
		EndUnknown:  c.endUnknown,
		Description: c.describedBy.Details.Description(),
	}
	if c.open != nil && run.CheckTimes() == nil {
		c.addSuspensions(run)
	}
	c.addPhases(run, exclusive)
	for _, host := range c.booted {
		if slices.Contains(run.Hosts, host) {
			run.Booted = append(run.Booted, host)
		}
	}
	return run
}

func (c *Closed) addSuspensions(run *job.Run) {
	logged := c.open.Suspensions
	unresumed := -1
	for i, span := range logged {
		isOfEarlierStart := span.From < run.Start && c.open.Start != run.Start
		if isOfEarlierStart {
			continue
		}
		if span.To == 0 {
			unresumed = len(run.Suspensions)
			span.To = run.End
			if i+1 < len(logged) {
				span.To = logged[i+1].From
			}
		}
		span.From = clamp(span.From, run.Span())
		span.To = clamp(max(span.To, span.From), run.Span())
		run.Suspensions = append(run.Suspensions, span)
	}
	if unresumed >= 0 {
		shortenByWalltime(run, &run.Suspensions[unresumed])
	}
}

// shortenByWalltime mends a suspension whose end the log lacks. The walltime that a run has used
// leaves suspended time out, so if it is longer than the run seems to have been active, the job was resumed.
func shortenByWalltime(run *job.Run, suspension *job.Span) {
	const slackSeconds = 60
	active := run.Span().Seconds() - run.SuspendedIn(run.Span())
	unexplained := run.Resources.Get("walltime").Used.Amount - float64(active)
	if unexplained > slackSeconds {
		suspension.To -= int64(min(unexplained, float64(suspension.Seconds())))
	}
}
