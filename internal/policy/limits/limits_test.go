package limits

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func cpus(n float64) job.Amounts { return job.Amounts{{Name: "ncpus", Value: n}} }

func TestAUsersJobsAreJudgedInTheirOrder(t *testing.T) {
	rules := NewRules()
	rules.Limit(Pool{Queue: "q", Resource: "ncpus"}, 10)
	rules.Limit(Pool{Entity: Project}, 3)
	rules.Limit(Pool{Entity: Project, Name: "big"}, 100)
	bobs := job.Holding{Account: job.Account{Queue: "q", Project: "p"}, Running: 2, Resources: cpus(6)}
	held := rules.Held(map[string]job.Usage{"bob": {Holdings: []job.Holding{bobs}}})
	headroom := NewHeadroom(held)
	for _, c := range []struct {
		what string
		job  job.Live
		want Standing
	}{
		{"more than the queue has", job.Live{Queue: "q", Resources: cpus(11)}, Blocked},
		{"more than is free", job.Live{Queue: "q", Resources: cpus(5)}, Gathering},
		{"the project's third job", job.Live{Queue: "q", Project: "p", Resources: cpus(3)}, Ready},
		{"its fourth, in any queue", job.Live{Queue: "other", Project: "p"}, Blocked},
		{"what the job before has claimed", job.Live{Queue: "q", Project: "big", Resources: cpus(2)}, Blocked},
		{"what is left", job.Live{Queue: "q", Project: "big", Resources: cpus(1)}, Ready},
	} {
		testenv.Equal(t, c.what, headroom.Claim(rules.Demands(&c.job)), c.want)
	}
}

func TestTheSmallerOfTwoLimitsHoldsAndAUsersOwnIsNotGatheredFor(t *testing.T) {
	rules := NewRules()
	for _, size := range []float64{8, 4, 6} {
		rules.Limit(Pool{Entity: User, Resource: "ncpus"}, size)
	}
	bobs := job.Holding{Account: job.Account{Queue: "q"}, Running: 1, Resources: cpus(2)}
	held := rules.Held(map[string]job.Usage{"bob": {Holdings: []job.Holding{bobs}}})
	demands := rules.Demands(&job.Live{User: "bob", Queue: "q", Resources: cpus(3)})
	testenv.Equal(t, "3 more of 4, with 2 held", NewHeadroom(held).Claim(demands), Blocked)
}
