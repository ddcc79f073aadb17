// Package policy orders waiting jobs: the more jobs a user runs, the later their waiting jobs start.
//
// One count on all of a user's jobs fails when slots come free together, since the user with
// the fewest takes them all. So each job gets a rung: the number of jobs that its user will
// be running when its turn comes. The scheduler starts the lowest rung first.
//
// A start in turn therefore needs no alter: its user runs one job more, and each of that user's other
// jobs has one fewer ahead. It is ends, new jobs and starts out of turn that move the rungs.
//
// This package has the rule. sinks/qalter/internal/plan applies it to a queue that keeps changing.
// Nothing here reads a clock, a file or the network.
package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Unranked is the resource's default, and the value of a held job. It sorts after every rung.
const Unranked = 100_000

// Kept is the value of a job whose turn has come and is being kept for it. It sorts before every rung.
const Kept = -1

// Rung is the value for a queued job whose user has some jobs running, and some queued ahead of it.
// An array is one job.
func Rung(policy string, running, ahead int) int {
	if policy == Count {
		ahead = 0
	}
	return min(running+ahead, Unranked-1)
}

// Next is each user's first queued job, by rung. It knows nothing of owner priority, or of what fits.
func Next(queue *Queue, priority Priority) []*job.Live {
	first := map[string]*job.Live{}
	for _, j := range queue.Waiting {
		if j.Waiting() == 0 || slices.Contains(priority.SkipQueues, j.Queue) {
			continue
		}
		known := first[j.User]
		if known == nil || job.CompareOwnOrder(j, known) < 0 {
			first[j.User] = j
		}
	}
	rung := func(j *job.Live) int {
		if written, _ := j.Resources.Get(priority.Resource); written == Kept {
			return Kept
		}
		return queue.Users[j.User].Running
	}
	return slices.SortedFunc(maps.Values(first), func(a, b *job.Live) int {
		return cmp.Or(cmp.Compare(rung(a), rung(b)), a.Place().Compare(b.Place()))
	})
}
