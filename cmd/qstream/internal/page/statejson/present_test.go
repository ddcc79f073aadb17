package statejson

import (
	"fmt"
	"slices"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

type resources = map[string]float64

var byDefault = policy.NewSharing(policy.Priority{}, nil, policy.Overspent{})

func queueOf(users []job.Usage, waiting ...*job.Live) *policy.Queue {
	queue := &policy.Queue{Users: map[string]job.Usage{}, Waiting: map[string]*job.Live{}}
	for _, usage := range users {
		queue.Users[usage.User] = usage
	}
	for _, j := range waiting {
		queue.Waiting[j.ID] = j
	}
	return queue
}

func TestUsersWhoHoldNothingLookTheSameListedOrNot(t *testing.T) {
	waiting := []*job.Live{
		{ID: "1.h", User: "ada", State: job.Queued},
		{ID: "2.h", User: "bob", State: job.Queued},
		{ID: "3.h", User: "held", State: job.Held, Resources: job.Amounts{{Name: "vcs_lic", Value: 1}}},
	}
	busy := []job.Usage{{User: "ada", Running: 1, Queued: 1}, {User: "bob", Queued: 1}}
	idle := []job.Usage{{User: "held"}, {User: "gone", Resources: resources{"vcs_lic": 0}}}
	want := &present{
		Total: holding{Running: 1, Queued: 2},
		Users: []holding{{User: "ada", Running: 1, Queued: 1}, {User: "bob", Queued: 1}},
		Next:  []turn{{User: "bob", JobID: "2"}, {User: "ada", Running: 1, JobID: "1"}},
	}
	for name, users := range map[string][]job.Usage{"absent": busy, "listed": slices.Concat(busy, idle)} {
		testenv.Equal(t, name, describePresent(queueOf(users, waiting...), byDefault, nil), want)
	}
}

func TestOfManyUsersTheBusiestAreListedAndTheRestSummed(t *testing.T) {
	var users []job.Usage
	for i := range 20_000 {
		users = append(users, job.Usage{User: fmt.Sprint("u", i), Running: 1, Resources: resources{"ncpus": 2}})
	}
	users[500].Running = 3
	users[700].Queued = 1
	shown := describePresent(queueOf(users), byDefault, nil)
	firstThree := []string{shown.Users[0].User, shown.Users[1].User, shown.Users[2].User}
	testenv.Equal(t, "by running, queued and name", firstThree, []string{"u500", "u700", "u0"})
	testenv.Equal(t, "the total", shown.Total, holding{Running: 20_002, Queued: 1, Cores: 40_000})
	testenv.Equal(t, "users not listed", shown.OtherUsers, 19_988)
	testenv.Equal(t, "their sum", shown.Others, holding{Running: 19_988, Cores: 39_976})
}

func TestLicencesAreKnownByNameOrBySetting(t *testing.T) {
	users := []job.Usage{
		{User: "ada", Resources: resources{"ansys_lic_hpc": 1, "ncpus": 8, "replicas": 2, "tokens": 3}},
		{User: "bob", Resources: resources{"ansys_lic_hpc": 4}},
		{User: "cy", Resources: resources{"ansys_lic_hpc": 2}},
		{User: "dee", Resources: resources{"ansys_lic_hpc": 2}},
	}
	array := &job.Live{
		ID: "1[].h", State: job.Queued, Subjobs: 5,
		Resources: job.Amounts{{Name: "Matlab-License", Value: 2}, {Name: "tokens", Value: 1}},
	}
	testenv.Equal(t, "licences", describeLicences(queueOf(users, array), []string{"ncpus", "tokens"}), []licence{
		{Name: "ansys_lic_hpc", InUse: 9, Holders: []string{"bob", "cy", "dee"}, Others: 1},
		{Name: "tokens", InUse: 3, Wanted: 5, Holders: []string{"ada"}},
		{Name: "Matlab-License", Wanted: 10},
	})
}
