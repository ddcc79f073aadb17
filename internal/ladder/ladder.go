// Package ladder is the policy: the more jobs a user runs, the later their waiting jobs start.
//
// One count on all of a user's jobs fails when slots come free together, since the user with
// the fewest takes them all. So each job gets a rung: the number of jobs that its user will
// be running when its turn comes. The scheduler starts the lowest rung first.
package ladder

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Unranked is the resource's default, and the value of a held job. It sorts after every rung.
const Unranked = 100_000

// Kept is the value of a job whose turn has come and is being kept for it. It sorts before every rung.
const Kept = -1

// Rung is the value for a queued job whose user has some jobs running, and some queued ahead of it.
// An array is one job.
func Rung(policy string, running, ahead int) int {
	if policy == config.Count {
		ahead = 0
	}
	return min(running+ahead, Unranked-1)
}

// Next is each user's first queued job, in the order in which they would start if each fitted.
func Next(view *queueview.View, priority config.Priority) []*wire.Job {
	first := map[string]*wire.Job{}
	for _, job := range view.Waiting {
		known := first[job.User]
		if job.Waiting() == 0 || slices.Contains(priority.SkipQueues, job.Queue) {
			continue
		}
		if known == nil || wire.CompareOwnOrder(job, known) < 0 {
			first[job.User] = job
		}
	}
	rung := func(job *wire.Job) int {
		if written, _ := job.Resources.Get(priority.Resource); written == Kept {
			return Kept
		}
		return view.Users[job.User].Running
	}
	return slices.SortedFunc(maps.Values(first), func(a, b *wire.Job) int {
		return cmp.Or(cmp.Compare(rung(a), rung(b)), a.Place().Compare(b.Place()))
	})
}
