package runs

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// phase is a time in which a run held the same.
type phase struct {
	end         int64
	describedBy job.Details
	// beginnings are the records that may have begun it, the likelier first. Only those give the size of whole nodes.
	beginnings []string
}

// addPhases says what a run held, and when.
func (c *Closed) addPhases(run *job.Run, exclusive job.Exclusive) {
	run.Hosts = c.describedBy.Details.Hosts()
	phases := c.phases(run)
	if c.open != nil && c.open.wasResized() {
		leaveOutPruned(run, phases[0].describedBy)
		for _, p := range phases {
			run.Hosts = union(run.Hosts, p.describedBy.Hosts())
		}
	}
	rest := run.Span()
	for _, p := range phases {
		span := job.Span{From: rest.From, To: clamp(p.end, rest)}
		run.Phases = append(run.Phases, job.Phase{Span: span, Allocation: p.held(exclusive)})
		rest.From = span.To
	}
}

// phases are at least one.
func (c *Closed) phases(run *job.Run) (all []phase) {
	last := phase{end: run.End, describedBy: c.describedBy.Details}
	if c.open == nil || run.CheckTimes() != nil {
		return []phase{last}
	}
	for _, release := range c.open.Releases {
		all = append(all, phase{
			end:         release.At,
			describedBy: accounting.Reread(release.Record).Details,
			beginnings:  []string{release.Holding, c.open.Record},
		})
	}
	last.beginnings = []string{c.open.Holding, c.open.Record}
	if record := cmp.Or(c.open.LastPhase, c.open.Holding); record != "" { // the end has the first request
		last.describedBy = accounting.Reread(record).Details
	}
	return append(all, last)
}

// leaveOutPruned counts only the instances of a run's first phase. The nodect of its end has the pruned ones too.
func leaveOutPruned(run *job.Run, first job.Details) {
	if len(first.Hosts()) < len(run.Hosts) {
		return // the end names no pruned host, so these were released, and the log lacks the phase before
	}
	if kept := first.Description().Cloud.Instances; kept > 0 {
		run.Cloud.Instances = min(run.Cloud.Instances, kept)
	}
}

func (p *phase) held(exclusive job.Exclusive) job.Allocation {
	held := p.describedBy.Allocation()
	if exclusive == job.ExclusiveRequested {
		if held.Knowledge == job.AtLeast {
			held.Knowledge = job.Known
		}
		return held
	}
	for _, record := range p.beginnings {
		if record != "" && addAssigned(&held, record) {
			break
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
