package policy

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestOnlyAUserWhoHoldsNothingLeavesTheQueue(t *testing.T) {
	for _, usage := range []job.Usage{{Running: 1}, {Suspended: 1}, {Queued: 1}} {
		queue := NewQueue()
		usage.User = "ada"
		queue.SetUsage(usage)
		testenv.Equal(t, "while she holds something", queue.Users, map[string]job.Usage{"ada": usage})
		queue.SetUsage(job.Usage{User: "ada"})
		testenv.Equal(t, "afterwards", queue.Users, map[string]job.Usage{})
	}
}

func TestChangesAddUpUntilOneIsAReset(t *testing.T) {
	change := Change{Users: []string{"ada"}, Jobs: []string{"1"}}
	change.Add(Change{Users: []string{"bob"}, Jobs: []string{"2"}})
	testenv.Equal(t, "two changes", change, Change{Users: []string{"ada", "bob"}, Jobs: []string{"1", "2"}})
	change.Add(Change{Reset: true})
	change.Add(Change{Jobs: []string{"3"}})
	testenv.Equal(t, "with a reset between", change, Change{Reset: true})
}
