package lookup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// troubledShown is how many of an array's runs that did not complete are listed.
const troubledShown = 10

// sumUp makes a whole array of a job that has all its subjobs' runs.
func (found *story) sumUp(j *Job) {
	j.Array = &Array{Subjobs: map[string]int{}, Runs: len(j.Runs), Charges: sumCharges(j.Runs), Use: sumUse(j.Runs)}
	latest := map[string]string{}
	for _, run := range j.Runs {
		latest[run.JobID] = run.state()
	}
	for _, state := range latest {
		// Those that were requeued are among the rest, if the array's size is known.
		if state != string(job.Requeued) || found.subjobs == 0 {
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
	j.Summary = "It is an array, whose subjobs are: " + cmp.Or(strings.Join(counts, ", "), "not in the log") + "."
	switch {
	case j.Array.Subjobs[string(job.Running)]+j.Array.Subjobs[string(job.Suspended)] > 0:
		j.State = string(job.Running)
	case j.Waiting != nil:
		j.State = string(found.described.State)
	case found.mayWait() && rest > 0, j.Array.Subjobs[string(job.Requeued)] > 0:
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
	slices.SortStableFunc(j.Runs, compareIDs)
	if len(j.Runs) > troubledShown {
		const format = "Of the %d runs that did not complete, only the first %d are listed."
		j.Notes = append(j.Notes, fmt.Sprintf(format, len(j.Runs), troubledShown))
		j.Runs = j.Runs[:troubledShown]
	}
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
