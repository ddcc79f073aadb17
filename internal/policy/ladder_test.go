package policy

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestARungCountsTheJobsAheadOnlyOnTheLadder(t *testing.T) {
	testenv.Equal(t, "on the ladder", Rung(Ladder, 4, 2), 6)
	testenv.Equal(t, "as a plain count", Rung(Count, 4, 2), 4)
	testenv.Equal(t, "before unranked jobs", Rung(Ladder, 200_000, 0), 99_999)
}

func TestNextHasEachUsersFirstJobInTheOrderOfTheirStarts(t *testing.T) {
	queue := NewQueue()
	for user, running := range map[string]int{"ada": 3, "bob": 1, "cy": 1, "dee": 9} {
		queue.SetUsage(job.Usage{User: user, Running: running})
	}
	for _, j := range []job.Live{
		{ID: "1", User: "ada", State: job.Queued},
		{ID: "2", User: "ada", State: job.Queued, Priority: 5},
		{ID: "3", User: "bob", State: job.Held},
		{ID: "4", User: "bob", State: job.Queued, Queue: "own"},
		{ID: "5", User: "cy", State: job.Queued},
		{ID: "6", User: "bob", State: job.Queued},
		{ID: "7", User: "dee", State: job.Queued, Resources: job.Amounts{{Name: "jobs_running", Value: Kept}}},
	} {
		queue.Waiting[j.ID] = &j
	}
	var ids []string
	for _, j := range Next(queue, Priority{Resource: "jobs_running", SkipQueues: []string{"own"}}) {
		ids = append(ids, j.ID)
	}
	testenv.Equal(t, "ids", ids, []string{"7", "5", "6", "2"})
}
