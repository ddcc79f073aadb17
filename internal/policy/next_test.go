package policy

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func nextIDs(s *Sharing, queue *Queue, waiting []job.Live) (ids []string) {
	for _, j := range waiting {
		queue.Waiting[j.ID] = &j
	}
	for _, turn := range s.Next(queue) {
		ids = append(ids, turn.Job.ID)
	}
	return ids
}

func TestNextHasEachUsersFirstJobInTheOrderOfTheirStarts(t *testing.T) {
	queue := NewQueue()
	for user, running := range map[string]int{"ada": 3, "bob": 1, "cy": 1, "dee": 9} {
		queue.SetUsage(job.Usage{User: user, Running: running})
	}
	sharing := NewSharing(Priority{Resource: "jobs_running", SkipQueues: []string{"own"}}, nil, Overspent{})
	ids := nextIDs(sharing, queue, []job.Live{
		{ID: "1", User: "ada", State: job.Queued},
		{ID: "2", User: "ada", State: job.Queued, Priority: 5},
		{ID: "3", User: "bob", State: job.Held},
		{ID: "4", User: "bob", State: job.Queued, Queue: "own"},
		{ID: "5", User: "cy", State: job.Queued},
		{ID: "6", User: "bob", State: job.Queued},
		{ID: "7", User: "dee", State: job.Queued, Resources: job.Amounts{{Name: "jobs_running", Value: Kept}}},
	})
	testenv.Equal(t, "ids", ids, []string{"7", "5", "6", "2"})
}

func TestNextFollowsGroupsCoresSharesAndBudgets(t *testing.T) {
	queue := NewQueue()
	holds := func(user, group string, requested, spare float64) {
		queue.SetUsage(job.Usage{User: user, Running: 1, Holdings: []job.Holding{{
			Account: job.Account{Group: group}, Running: 1,
			Resources: job.Amounts{{Name: "ncpus", Value: requested}},
			Spare:     job.Amounts{{Name: "ncpus", Value: spare}},
		}}})
	}
	holds("ada", "physics", 20, 0)
	holds("bob", "physics", 4, 0)
	holds("cy", "biology", 1, 15) // a whole node
	priority := Priority{Measure: "ncpus", Among: Group, Shares: map[string]float64{"physics": 3}, OverBudget: Last}
	sharing := NewSharing(priority, nil, Overspent{Field: Project, Values: []string{"spent"}})
	ids := nextIDs(sharing, queue, []job.Live{
		{ID: "1", User: "dee", Group: "idle", Project: "Spent", State: job.Queued},
		{ID: "2", User: "cy", Group: "biology", State: job.Queued},
		{ID: "3", User: "ada", Group: "physics", State: job.Queued},
		{ID: "4", User: "bob", Group: "physics", State: job.Queued},
	})
	testenv.Equal(t, "ids", ids, []string{"4", "2", "1"})
}
