package runs

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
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
func (c *Closed) Run() *job.Run {
	details := c.describedBy.Details
	run := &job.Run{
		ID:          c.id,
		JobID:       c.describedBy.JobID,
		Outcome:     c.outcome,
		Start:       c.describedBy.Start,
		End:         c.end,
		EndUnknown:  c.endUnknown,
		Hosts:       details.Hosts(),
		Description: details.Description(),
	}
	if c.open == nil || run.Start <= 0 || run.End < run.Start {
		run.Phases = []job.Phase{{Span: run.Span(), Allocation: details.Allocation()}}
		return run
	}
	c.addSuspensions(run)
	c.addPhases(run)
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

func (c *Closed) addPhases(run *job.Run) {
	rest := run.Span()
	add := func(end int64, held job.Details) {
		span := job.Span{From: rest.From, To: clamp(end, rest)}
		run.Phases = append(run.Phases, job.Phase{Span: span, Allocation: held.Allocation()})
		rest.From = span.To
	}
	addKept := func(end int64, record string) {
		held := accounting.Reread(record).Details
		add(end, held)
		run.Hosts = union(run.Hosts, held.Hosts())
	}
	for _, release := range c.open.Releases {
		addKept(release.At, release.Record)
	}
	if c.open.Holding != "" {
		addKept(run.End, c.open.Holding)
	} else {
		add(run.End, c.describedBy.Details)
	}
}

func clamp(t int64, to job.Span) int64 { return min(max(t, to.From), to.To) }

// union appends the names that are not there yet.
func union(names, more []string) []string {
	known := make(map[string]bool, len(names))
	for _, name := range names {
		known[name] = true
	}
	for _, name := range more {
		if !known[name] {
			names = append(names, name)
		}
	}
	return names
}
