// Package ladder is the policy: the more jobs a user runs, the later their waiting jobs start.
//
// One count on all of a user's jobs fails when slots come free together, since the user with
// the fewest takes them all. So each job gets a rung: the number of jobs that its user will
// be running when its turn comes. The scheduler starts the lowest rung first.
package ladder

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// The values of priority.policy.
const (
	Ladder = "ladder"
	Count  = "count"
	None   = "none"
)

// Unranked is the resource's default, and the value of a held job. It sorts after every rung.
const Unranked = 100_000

// Rung is the value for a queued job whose user has some jobs running, and some queued ahead of it.
// An array is one job.
func Rung(policy string, running, ahead int) int {
	if policy == Count {
		ahead = 0
	}
	return min(running+ahead, Unranked-1)
}

// Turn is a queued job and its rung.
type Turn struct {
	Job  *wire.Job
	Rung int
}

// Turns lists every queued job that the policy ranks, in the order in which they would start if each fitted.
func Turns(view *queueview.View, priority config.Priority) []Turn {
	var turns []Turn
	for _, job := range view.Waiting {
		if job.Waiting() > 0 && !slices.Contains(priority.SkipQueues, job.Queue) {
			turns = append(turns, Turn{Job: job})
		}
	}
	slices.SortFunc(turns, func(a, b Turn) int { return wire.CompareSubmission(a.Job, b.Job) })
	ahead := map[string]int{}
	for i := range turns {
		user := turns[i].Job.User
		turns[i].Rung = Rung(priority.Policy, view.Users[user].Running, ahead[user])
		ahead[user]++
	}
	// The scheduler breaks ties by submission too.
	slices.SortStableFunc(turns, func(a, b Turn) int { return cmp.Compare(a.Rung, b.Rung) })
	return turns
}

// Next is each user's first turn, soonest first.
func Next(view *queueview.View, priority config.Priority) []Turn {
	first := map[string]*wire.Job{}
	for _, job := range view.Waiting {
		known := first[job.User]
		if job.Waiting() > 0 && !slices.Contains(priority.SkipQueues, job.Queue) && (known == nil || wire.CompareSubmission(job, known) < 0) {
			first[job.User] = job
		}
	}
	var turns []Turn
	for user, job := range first {
		turns = append(turns, Turn{Job: job, Rung: Rung(priority.Policy, view.Users[user].Running, 0)})
	}
	slices.SortFunc(turns, func(a, b Turn) int {
		return cmp.Or(cmp.Compare(a.Rung, b.Rung), wire.CompareSubmission(a.Job, b.Job))
	})
	return turns
}
