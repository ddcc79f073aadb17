package limits

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func cpus(n float64) wire.Amounts { return wire.Amounts{{Name: "ncpus", Value: n}} }

func TestAUsersJobsAreJudgedInTheirOrder(t *testing.T) {
	rules := NewRules()
	rules.Limit(Pool{Queue: "q", Resource: "ncpus"}, 10)
	rules.Limit(Pool{Entity: Project}, 3)
	rules.Limit(Pool{Entity: Project, Name: "big"}, 100)
	held := rules.Held(map[string]wire.UserUsage{
		"bob": {Holdings: []wire.Holding{{Account: wire.Account{Queue: "q", Project: "p"}, Running: 2, Resources: cpus(6)}}},
	})
	headroom := NewHeadroom(held)
	for _, c := range []struct {
		what string
		job  wire.Job
		want Standing
	}{
		{"more than the queue has", wire.Job{Queue: "q", Resources: cpus(11)}, Blocked},
		{"more than is free", wire.Job{Queue: "q", Resources: cpus(5)}, Gathering},
		{"the project's third job", wire.Job{Queue: "q", Project: "p", Resources: cpus(3)}, Ready},
		{"its fourth, in any queue", wire.Job{Queue: "other", Project: "p"}, Blocked},
		{"what the job before has claimed", wire.Job{Queue: "q", Project: "big", Resources: cpus(2)}, Blocked},
		{"what is left", wire.Job{Queue: "q", Project: "big", Resources: cpus(1)}, Ready},
	} {
		testenv.Equal(t, c.what, headroom.Claim(rules.Demands(&c.job)), c.want)
	}
}
