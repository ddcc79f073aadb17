package lookup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
)

// troubledShown is how many of an array's runs that did not complete are listed.
const troubledShown = 10

func (s *Search) describe(found *story, hasSeenQueue bool) *Job {
	live := &found.described
	j := &Job{
		Cluster: found.source.Cluster, Scheduler: found.source.Scheduler, ID: s.idOf(found),
		Name: found.name, User: live.User, Group: live.Group, Project: live.Project, Queue: live.Queue,
		Submitted: TimeIn(s.Zone, live.Created), Waiting: found.waiting, Currency: s.Currency,
		Runs: slices.SortedFunc(slices.Values(found.runs), compareRuns), Others: []Other{}, Notes: []string{},
	}
	j.Cost, j.Unpriced = costOf(j.Runs)
	if slices.ContainsFunc(j.Runs, func(r Run) bool { return r.isOverdue }) {
		j.Notes = append(j.Notes, "The log has no end long after the walltime ran out, so the cost may be too high.")
	}
	if job.IsArrayParent(j.ID) {
		found.sumUp(j)
	} else {
		j.State, j.Summary = found.standing(j, hasSeenQueue)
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
	return cmp.Or(a.Start.Compare(b.Start), isGoing(a)-isGoing(b), a.End.Compare(b.End), cmp.Compare(a.JobID, b.JobID))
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
func (found *story) standing(j *Job, hasSeenQueue bool) (state, summary string) {
	var last *Run
	if len(j.Runs) > 0 {
		last = &j.Runs[len(j.Runs)-1]
	}
	// The queue has a subjob's array, which may wait for others.
	hasLeft := found.last == job.EventDeleteRequested || last != nil && last.Outcome != string(job.Requeued)
	if hasLeft && indexOf(j.ID) != "" {
		j.Waiting = nil
	}
	switch {
	case last != nil && last.Outcome == string(job.StillRunning):
		j.Waiting = nil // the queue may be a moment behind
		return last.state(), last.Summary
	case j.Waiting != nil:
		return string(found.described.State), found.waitingSummary(j)
	case found.mayWait() && !hasSeenQueue:
		logged := cmp.Or(found.described.State, job.Queued)
		return string(logged), "The log leaves it waiting. Its place is not known here."
	case found.mayWait():
		return Gone, "The log leaves it waiting, but the server does not list it."
	case last != nil && last.Outcome != string(job.Requeued):
		return Finished, last.Summary
	case last != nil:
		return Finished, "It was requeued, and then " + found.departure() + "."
	}
	return Gone, "It never ran: it " + found.departure() + "."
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
		summary = "It is held, and cannot start until it is released."
	}
	if len(j.Runs) > 0 && j.Array == nil {
		summary = "It was requeued. " + summary
	}
	return summary
}

// departure says how a job left the server without running.
func (found *story) departure() string {
	switch {
	case found.last == job.EventMoved:
		return "was moved to another server"
	case found.why != "":
		return fmt.Sprintf("was given up by the server, which says %.200q", found.why)
	case found.last == job.EventDeleteRequested:
		return "was deleted"
	}
	return "left the server"
}

// sumUp makes a whole array of a job that has all its subjobs' runs.
func (found *story) sumUp(j *Job) {
	j.Array = &Array{Subjobs: map[string]int{}, Runs: len(j.Runs), Charges: sumCharges(j.Runs), Use: sumUse(j.Runs)}
	latest := map[string]string{}
	for _, run := range j.Runs {
		latest[run.JobID] = run.state()
	}
	for _, state := range latest {
		if state != string(job.Requeued) { // those wait again, or never ran to an end
			j.Array.Subjobs[state]++
		}
	}
	rest := found.subjobs
	for _, count := range j.Array.Subjobs {
		rest -= count
	}
	if j.Waiting != nil && found.described.Subjobs > 0 {
		j.Array.Subjobs[string(found.described.State)] = found.described.Subjobs
		rest -= found.described.Subjobs
	} else {
		j.Waiting = nil
	}
	if rest > 0 {
		j.Array.Subjobs["not run"] = rest
	}

	var counts []string
	for _, state := range slices.Sorted(maps.Keys(j.Array.Subjobs)) {
		counts = append(counts, fmt.Sprint(j.Array.Subjobs[state], " ", state))
	}
	j.Summary = "It is an array, whose subjobs are: " + strings.Join(counts, ", ") + "."
	switch {
	case j.Array.Subjobs[string(job.Running)]+j.Array.Subjobs[string(job.Suspended)] > 0:
		j.State = string(job.Running)
	case j.Waiting != nil:
		j.State = string(found.described.State)
	case found.mayWait() && rest > 0:
		j.State = string(job.Queued)
	default:
		j.State = Finished
	}
	if j.Waiting != nil {
		j.Summary += " " + found.waitingSummary(j)
	}
	j.Runs = slices.DeleteFunc(j.Runs, func(r Run) bool {
		return r.Outcome == string(job.Completed) || r.Outcome == string(job.StillRunning)
	})
	j.Runs = j.Runs[:min(len(j.Runs), troubledShown)]
}

func sumCharges(runs []Run) []Charge {
	var sums job.Charges
	for _, run := range runs {
		for _, c := range run.Charges {
			sums.Add(job.Charge{Item: job.Item(c.Item), Quantity: c.Quantity, Rate: c.Rate, Amount: c.Amount})
		}
	}
	return chargesOf(sums)
}

// sumUse goes by the runs that tell both what they used and what they requested. Memory is their mean.
func sumUse(runs []Run) []Use {
	sums := []Use{}
	for _, resource := range []string{cpu, memory, walltime} {
		var used, requested, count float64
		for _, run := range runs {
			for _, use := range run.Use {
				if use.Resource == resource && use.Used != nil && use.Requested != nil {
					used += *use.Used
					requested += *use.Requested
					count++
				}
			}
		}
		if resource == memory && count > 0 {
			used /= count
			requested /= count
		}
		if count > 0 {
			sums = append(sums, Use{Resource: resource, Used: &used, Requested: &requested})
		}
	}
	return sums
}
