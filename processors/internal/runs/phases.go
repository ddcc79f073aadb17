package runs

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// addPhases says what a run held, and when.
func (c *Closed) addPhases(run *job.Run, exclusive job.Exclusive) {
	run.Hosts = c.describedBy.Details.Hosts()
	if c.open == nil || run.CheckTimes() != nil {
		run.Phases = []job.Phase{{Span: run.Span(), Allocation: c.held(c.describedBy.Details, exclusive)}}
		return
	}
	rest := run.Span()
	add := func(end int64, phase job.Details) {
		span := job.Span{From: rest.From, To: clamp(end, rest)}
		run.Phases = append(run.Phases, job.Phase{Span: span, Allocation: c.held(phase, exclusive)})
		rest.From = span.To
	}
	addKept := func(end int64, record string) {
		phase := accounting.Reread(record).Details
		if len(run.Phases) == 0 {
			leaveOutPruned(run, phase)
		}
		add(end, phase)
		run.Hosts = union(run.Hosts, phase.Hosts())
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

// leaveOutPruned counts only the instances of a run's first phase. Its end counts those that were pruned, too.
func leaveOutPruned(run *job.Run, first job.Details) {
	if kept := first.Description().Cloud.Instances; kept > 0 {
		run.Cloud.Instances = min(run.Cloud.Instances, kept)
	}
}

// held is what a run had in a phase. Only the record that began the phase tells the size of whole nodes.
func (c *Closed) held(phase job.Details, exclusive job.Exclusive) job.Allocation {
	held := phase.Allocation()
	switch {
	case exclusive == job.ExclusiveRequested:
		if held.Knowledge == job.AtLeast {
			held.Knowledge = job.Known
		}
	case c.open != nil:
		for _, record := range [...]string{c.open.Holding, c.open.Record} {
			if addAssigned(&held, record) {
				break
			}
		}
	}
	return held
}

// addAssigned completes an allocation from a record, if that began its phase and adds to it.
func addAssigned(held *job.Allocation, record string) (added bool) {
	if held.Knowledge == job.Known && !accounting.MayAssignMore(record, held) {
		return false
	}
	beginning := accounting.Reread(record).Details
	assigned := beginning.Assigned()
	if len(assigned) == 0 || !isSamePlacement(beginning.Allocation(), held) {
		return false
	}
	for _, total := range assigned {
		held.Raise(total)
	}
	if held.Knowledge == job.AtLeast || held.CPUs > 0 {
		held.Knowledge = job.Known
	}
	return true
}

// isSamePlacement keeps the size of one phase from being charged for another, where the log lacks records between.
func isSamePlacement(a job.Allocation, b *job.Allocation) bool {
	if a.Hosts[0].Name == "" || b.Hosts[0].Name == "" {
		return true // nothing speaks against it
	}
	return slices.EqualFunc(a.Hosts, b.Hosts, func(a, b job.Host) bool {
		return a.Name == b.Name && slices.Equal(a.Placed, b.Placed)
	})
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
