package lookup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
)

func (s *Search) describe(found *story, hasSeenQueue bool) *Job {
	live := &found.described
	j := &Job{
		Cluster: found.source.Cluster, Scheduler: found.source.Scheduler, ID: s.idOf(found),
		Name: found.name, User: live.User, Group: live.Group, Project: live.Project, Queue: live.Queue,
		Submitted: TimeIn(s.Zone, cmp.Or(live.Created, found.queued.time)),
		Waiting:   found.waiting, Currency: s.Currency,
		Runs: slices.SortedFunc(slices.Values(found.runs), compareRuns), Others: []Other{}, Notes: []string{},
	}
	j.Cost, j.Unpriced = costOf(j.Runs)
	if slices.ContainsFunc(j.Runs, func(r Run) bool { return r.isOverdue }) {
		j.Notes = append(j.Notes, "The log has no end long after the walltime ran out, so the cost may be too high.")
	}
	if job.IsArrayParent(j.ID) {
		found.sumUp(j)
	} else {
		j.State, j.Summary = found.standing(j, hasSeenQueue, s.Zone)
	}
	if j.Runs == nil {
		j.Runs = []Run{}
	}
	return j
}

// idOf is the logged id of the job itself: of the subjob if one is asked for, and otherwise of a subjob's array.
func (s *Search) idOf(found *story) string {
	id := found.described.ID
	if !job.IsArrayParent(id) && indexOf(id) == "" {
		return id
	}
	return s.ID.Number + "[" + s.ID.Index + "]" + strings.TrimPrefix(id, job.ShortID(id))
}

func compareRuns(a, b Run) int {
	isGoing := func(r Run) int {
		if r.End.IsZero() {
			return 1
		}
		return 0
	}
	return cmp.Or(a.Start.Compare(b.Start), isGoing(a)-isGoing(b), a.End.Compare(b.End), compareIDs(a, b))
}

// compareIDs puts subjob 9 before 10.
func compareIDs(a, b Run) int {
	return cmp.Or(len(a.JobID)-len(b.JobID), cmp.Compare(a.JobID, b.JobID))
}

// TimeIn is the zero time for a number from the log that is no time.
func TimeIn(zone *time.Location, seconds int64) time.Time {
	const lastYear = 9998 // a zone must not take a time beyond what JSON can spell
	if at := time.Unix(seconds, 0).In(zone); job.IsTime(seconds) && at.Year() <= lastYear {
		return at
	}
	return time.Time{}
}

func costOf(runs []Run) (cost *float64, unpriced int) {
	var sum floatsum.Sum
	for _, run := range runs {
		if run.Cost == nil {
			unpriced++
		} else {
			sum.Add(*run.Cost)
		}
	}
	if unpriced > 0 && unpriced == len(runs) {
		return nil, unpriced
	}
	return new(sum.Value()), unpriced
}

// standing is that of a plain job or a subjob.
func (found *story) standing(j *Job, hasSeenQueue bool, zone *time.Location) (state, summary string) {
	var last *Run
	if len(j.Runs) > 0 {
		last = &j.Runs[len(j.Runs)-1]
	}
	// The queue has a subjob's array, which may wait for others.
	hasLeft := found.last.kind == job.EventDeleteRequested || last != nil && last.Outcome != string(job.Requeued)
	if hasLeft && indexOf(j.ID) != "" {
		j.Waiting = nil
	}
	switch {
	case last != nil && last.Outcome == string(job.StillRunning):
		j.Waiting = nil // the queue may be a moment behind
		return last.state(), last.Summary
	case j.Waiting != nil:
		return string(found.described.State), found.waitingSummary(j)
	case found.mayWait() && j.User == "":
		return string(job.Queued), "The log leaves it waiting. It names no user yet, so its place is not known."
	case found.mayWait() && !hasSeenQueue:
		logged := cmp.Or(found.described.State, job.Queued)
		return string(logged), "The log leaves it waiting. Its place is not known here."
	case found.mayWait():
		return Gone, "The log leaves it waiting, but the server does not list it."
	case last != nil && last.Outcome != string(job.Requeued):
		return Finished, last.Summary + earlierRuns(j.Runs)
	case last != nil:
		return Finished, "It was requeued, and then " + found.last.inWords(zone) + "."
	}
	return Gone, "It never ran: it " + found.last.inWords(zone) + "."
}

// earlierRuns follows the summary of the last.
func earlierRuns(runs []Run) string {
	if len(runs) == 1 {
		return ""
	}
	var seconds int64
	for _, run := range runs {
		seconds += run.Seconds
	}
	return fmt.Sprintf(" That was the last of %d runs, which took %s in all.", len(runs), table.Duration(seconds))
}

func (r *Run) state() string {
	switch {
	case r.isSuspended:
		return string(job.Suspended)
	case r.Outcome == string(job.StillRunning):
		return string(job.Running)
	}
	return r.Outcome
}

func (found *story) waitingSummary(j *Job) string {
	summary := fmt.Sprintf("It waits at place %d of %d.", j.Waiting.Place, j.Waiting.Of)
	if found.described.State == job.Held {
		summary = "It is held, and takes no turn meanwhile."
	}
	if len(j.Runs) > 0 && j.Array == nil {
		summary = "It was requeued. " + summary
	}
	return summary
}

// inWords says how a job left the server without running.
func (m *move) inWords(zone *time.Location) string {
	at := spell(TimeIn(zone, m.time))
	switch {
	case m.kind == job.EventMoved:
		return fmt.Sprintf("was moved to %.200s at %s", cmp.Or(m.record.Attrs.Get("destination"), "another server"), at)
	case m.record.Text != "":
		return fmt.Sprintf("was given up at %s by the server, which says %.200q", at, m.record.Text)
	case m.kind == job.EventDeleteRequested:
		return fmt.Sprintf("was deleted by %.200s at %s", cmp.Or(m.record.Attrs.Get("requestor"), "somebody"), at)
	}
	return "left the server"
}
