package plan

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// The plan gives each job one number, once for many starts, and keeps it up to date by small changes. The
// reference below knows no rungs: it looks at all that runs, picks one job, starts it, and looks again.

// rules is a policy, in the reference's terms.
type rules struct {
	measure, among string
	shares         map[string]int64
	overBudget     []string
}

func (r rules) holderOf(j *job.Live) string {
	return map[string]string{"user": j.User, "group": j.Group, "project": j.Project}[r.among]
}

func (r rules) sizeOf(j *job.Live) int64 {
	if r.measure == "jobs" {
		return 1
	}
	size, _ := j.Resources.Get(r.measure)
	return int64(size)
}

// pick returns the job that starts next.
func (r rules) pick(running, waiting []*job.Live) *job.Live {
	byHolder := map[string]int64{}
	byUser := map[[2]string]int64{}
	for _, j := range running {
		byHolder[r.holderOf(j)] += r.sizeOf(j)
		byUser[[2]string{r.holderOf(j), j.User}] += r.sizeOf(j)
	}
	// Each user names a job for each holder, each holder one of those, and the holder with least for its share wins.
	ofUsers := leastOfEach(waiting, func(j *job.Live) string { return r.holderOf(j) + "/" + j.User },
		func(a, b *job.Live) int { return cmp.Or(b.Priority-a.Priority, int(a.Created-b.Created)) })
	ofHolders := leastOfEach(ofUsers, r.holderOf, func(a, b *job.Live) int {
		held := func(j *job.Live) int64 { return byUser[[2]string{r.holderOf(j), j.User}] }
		return cmp.Or(int(held(a)-held(b)), int(a.Created-b.Created))
	})
	return slices.MinFunc(ofHolders, func(a, b *job.Live) int {
		level := func(j *job.Live) *big.Rat {
			return big.NewRat(byHolder[r.holderOf(j)], cmp.Or(r.shares[r.holderOf(j)], 1))
		}
		return cmp.Or(level(a).Cmp(level(b)), int(a.Created-b.Created))
	})
}

func leastOfEach(jobs []*job.Live, key func(*job.Live) string, compare func(a, b *job.Live) int) (least []*job.Live) {
	groups := map[string][]*job.Live{}
	for _, j := range jobs {
		groups[key(j)] = append(groups[key(j)], j)
	}
	for _, group := range groups {
		least = append(least, slices.MinFunc(group, compare))
	}
	return least
}

// order starts all jobs in turn. Those over budget come last, in the order that they would have by themselves.
func (r rules) order(running, waiting []*job.Live) (order []*job.Live) {
	for _, isOver := range []bool{false, true} {
		started := slices.Clone(running)
		left := slices.DeleteFunc(slices.Clone(waiting), func(j *job.Live) bool {
			return slices.Contains(r.overBudget, j.Project) != isOver
		})
		for len(left) > 0 {
			next := r.pick(started, left)
			order = append(order, next)
			started = append(started, next)
			left = slices.DeleteFunc(left, func(j *job.Live) bool { return j == next })
		}
	}
	return order
}

// randomSite is a cluster under a random policy.
type randomSite struct {
	*cluster
	rules
	dice *rand.Rand
}

func newRandomSite(t *testing.T, seed uint64) *randomSite {
	s := &randomSite{cluster: newCluster(t), dice: rand.New(rand.NewPCG(seed, 0))}
	s.measure = s.oneOf("jobs", "ncpus")
	s.among = s.oneOf("user", "group", "project")
	s.shares = map[string]int64{}
	s.priority.Measure = s.measure
	s.priority.Among = s.among
	s.priority.OverBudget = s.oneOf(policy.Ignore, policy.Last)
	s.priority.Shares = map[string]float64{}
	for _, holder := range []string{"u0", "u1", "g0", "g1", "p0", "p1"}[:s.dice.IntN(2)*6] {
		s.shares[holder] = 1 + s.dice.Int64N(4)
		s.priority.Shares[holder] = float64(s.shares[holder])
	}
	s.restart()
	return s
}

func (s *randomSite) oneOf(words ...string) string { return words[s.dice.IntN(len(words))] }

// byValue is the scheduler's order: by the values that the plan has written, and then by age.
func (s *randomSite) byValue() (waiting []*job.Live) {
	for _, j := range s.queue.Waiting {
		waiting = append(waiting, j)
	}
	slices.SortFunc(waiting, func(a, b *job.Live) int {
		ofA, _ := a.Resources.Get("jobs_running")
		ofB, _ := b.Resources.Get("jobs_running")
		return cmp.Or(cmp.Compare(ofA, ofB), cmp.Compare(a.Created, b.Created))
	})
	return waiting
}

func (s *randomSite) runningJobs() (running []*job.Live) {
	for _, j := range s.running {
		running = append(running, j)
	}
	slices.SortFunc(running, func(a, b *job.Live) int { return cmp.Compare(a.Created, b.Created) })
	return running
}

func (s *randomSite) happen() {
	waiting := s.byValue()
	running := s.runningJobs()
	switch roll := s.dice.IntN(10); {
	case roll < 3 || len(waiting) == 0:
		for range 1 + s.dice.IntN(12) {
			user := s.dice.IntN(6)
			s.submit(fmt.Sprint("u", user), []string{
				fmt.Sprint(s.created), fmt.Sprint("group=g", user%3), fmt.Sprint("project=p", s.dice.IntN(3)),
				"ncpus=" + s.oneOf("1", "2", "4", "16"), "priority=" + s.oneOf("0", "0", "0", "5"),
			}, false)
		}
	case roll < 5:
		s.start(idsOf(waiting[:min(len(waiting), 1+s.dice.IntN(6))]))
	case roll < 6: // out of turn, as by backfill
		s.start([]string{waiting[s.dice.IntN(len(waiting))].ID})
	case roll < 8:
		s.end(idsOf(slices.DeleteFunc(running, func(*job.Live) bool { return s.dice.IntN(3) > 0 })))
	case roll < 9:
		changed := waiting[s.dice.IntN(len(waiting))].ID
		s.do("change", []string{changed, s.oneOf("project=p0", "ncpus=8", "priority=9")})
	case s.priority.OverBudget == policy.Last:
		s.overBudget = []string{"p0", "p1"}[:s.dice.IntN(3)]
		s.do("over", append([]string{"project"}, s.overBudget...))
	}
	s.writeAll()
}

func idsOf(jobs []*job.Live) (ids []string) {
	for _, j := range jobs {
		ids = append(ids, j.ID)
	}
	return ids
}

// exactPart keeps each holder's first jobs. Those behind them may drift.
func (s *randomSite) exactPart(order []*job.Live) map[string]bool {
	isExact := map[string]bool{}
	ahead := map[string]int{}
	for _, j := range order {
		ladder := fmt.Sprint(s.holderOf(j), slices.Contains(s.overBudget, j.Project))
		isExact[j.ID] = ahead[ladder] < exactRungs
		ahead[ladder]++
	}
	return isExact
}

// seeds are fewer with -short, as under the race detector.
func seeds(all uint64) uint64 {
	if testing.Short() {
		return all / 15
	}
	return all
}

func TestTheRungsGiveTheOrderOfPickingOneJobAtATime(t *testing.T) {
	for seed := range seeds(150) {
		s := newRandomSite(t, seed)
		for event := range 40 {
			s.happen()
			want := s.order(s.runningJobs(), s.byValue())
			isExact := s.exactPart(want)
			isDeep := func(id string) bool { return !isExact[id] }
			// Up to the first job that may drift, all is in order. Beyond it, the others still are among themselves.
			got := idsOf(s.byValue())
			sure := len(want)
			if first := slices.IndexFunc(idsOf(want), isDeep); first >= 0 {
				sure = first
			}
			isRightInFront := slices.Equal(got[:sure], idsOf(want)[:sure])
			isRightAbove := slices.Equal(slices.DeleteFunc(got, isDeep), slices.DeleteFunc(idsOf(want), isDeep))
			if !isRightInFront || !isRightAbove {
				t.Fatalf("seed %d, event %d, %+v:\ngot  %v\nwant %v",
					seed, event, s.rules, idsOf(s.byValue()), idsOf(want))
			}
		}
	}
}

func TestRungsThatAreWrittenAfreshAreExactAtAnyDepth(t *testing.T) {
	for seed := range seeds(50) {
		s := newRandomSite(t, seed)
		for range 80 {
			s.happen()
		}
		for _, j := range s.byValue() {
			fresh := *j
			describe(&fresh, []string{fmt.Sprint("jobs_running=", policy.Unranked)})
			s.queue.Waiting[j.ID] = &fresh
		}
		s.do("restart", nil)
		if got, want := idsOf(s.byValue()), idsOf(s.order(s.runningJobs(), s.byValue())); !slices.Equal(got, want) {
			t.Fatalf("seed %d, %+v:\ngot  %v\nwant %v", seed, s.rules, got, want)
		}
	}
}
