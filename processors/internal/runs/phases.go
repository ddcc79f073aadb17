package runs

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// addPhases says what a run held, and when.
func (c *Closed) addPhases(run *job.Run, _ job.Exclusive) {
	run.Hosts = c.describedBy.Details.Hosts()
	if c.open == nil || run.CheckTimes() != nil {
		run.Phases = []job.Phase{{Span: run.Span(), Allocation: c.describedBy.Details.Allocation()}}
		return
	}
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
