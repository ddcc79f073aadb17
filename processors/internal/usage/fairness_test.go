package usage

import (
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAStartIsJudgedByThePolicy(t *testing.T) {
	poor := policy.Overspent{Field: "account", Values: []string{"poor"}}
	for name, c := range map[string]struct {
		priority policy.Priority
		unfair   int64
	}{
		"ada runs fewer jobs than bob":   {policy.Priority{}, 0},
		"but holds more CPUs":            {policy.Priority{Measure: "ncpus"}, 1},
		"which her share allows":         {policy.Priority{Measure: "ncpus", Shares: map[string]float64{"ada": 4}}, 0},
		"her group runs more jobs":       {policy.Priority{Among: "group"}, 1},
		"and her account is over budget": {policy.Priority{OverBudget: policy.Last}, 1},
	} {
		r := newRig(Settings{})
		const ofAda = `group=a account="poor" Resource_List.ncpus=8`
		r.feed(record("S", 1, "ada", ofAda), record("S", 2, "cy", "group=a"), record("S", 3, "cy", "group=a"))
		for _, id := range []int{4, 5} {
			r.feed(record("S", id, "bob", "group=b Resource_List.ncpus=1"))
		}
		r.feed(record("Q", 6, "bob", "group=b"), record("Q", 7, "ada", ofAda))
		r.SetSharing(policy.NewSharing(c.priority, nil, poor))
		r.feed(record("S", 7, "ada", ofAda))
		testenv.Equal(t, name, r.UnfairStarts, c.unfair)

		for id := range 8 {
			r.feed(record("E", id, "anybody", ""))
		}
		testenv.Equal(t, "what is kept of nobody", len(r.fairness.holders)+len(r.fairness.waitingAt), 0)
	}
}

func TestWhatEndsOnOwnedNodesIsRoomUntilItIsTakenOrOld(t *testing.T) {
	owned, err := nodeclass.New(nodeclass.Nodes{Classes: []nodeclass.Class{{Name: "new", Hosts: []string{"n[1-2]"}}}})
	testenv.Must(t, err)
	r := newRig(Settings{Owned: owned})
	const wide = "exec_host=n1/0*4+n3/0*4 exec_vnode=(n1:ncpus=4:ngpus=1)+(n3:ncpus=4)"
	now := time.Unix(1000, 0)
	r.feed(record("S", 1, "ada", wide))
	testenv.Equal(t, "after a start", r.Freed(now), nil)
	r.feed(record("E", 1, "ada", wide), record("E", 1, "ada", wide))
	testenv.Equal(t, "after an end and its repeat", r.Freed(now), []policy.Room{{Class: "new", CPUs: 4, GPUs: 1}})
	r.feed(record("S", 2, "bob", "exec_host=h/0*3 exec_vnode=(n2:ncpus=3)"))
	testenv.Equal(t, "after a start on a vnode", r.Freed(now), []policy.Room{{Class: "new", CPUs: 1, GPUs: 1}})
	r.feed(record("E", 2, "bob", "exec_host=h/0*3 exec_vnode=(n2:ncpus=3)"))
	r.Freed(now.Add(9 * time.Second))
	freed := r.Freed(now.Add(10 * time.Second))
	testenv.Equal(t, "ten seconds after the first end", freed, []policy.Room{{Class: "new", CPUs: 3}})
	testenv.Equal(t, "and after the second", r.Freed(now.Add(19*time.Second)), nil)
}

func TestHistoryThatIsReadInHasNoStartsInTheLastHour(t *testing.T) {
	const now = 1_800_000_000
	r := newRig(Settings{})
	for id, ago := range []int{86_400, 7200, 3700, 3000, 0} {
		r.feed(fmt.Sprintf("S;%d.h;user=ada start=%d ", id, now-ago))
	}
	all, _ := r.LastHoursStarts(now)
	testenv.Equal(t, "starts", []int64{r.Starts, all}, []int64{5, 2})
}
