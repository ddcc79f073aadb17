package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func defaultOptions() Options {
	return Options{
		Policy: policy.Settings{
			Priority: policy.Priority{Policy: policy.Ladder, Resource: "jobs_running"},
			Owners:   policy.Owners{Resource: "owner_priority", Member: 100, Guest: 10, First: true},
		},
		Depth:   2,
		Accepts: func(string) bool { return true },
	}
}

// server is a queue, and the values that its jobs have been given.
type server struct {
	*Plan
	queue  *policy.Queue
	log    Progress
	values map[string]int
	next   int
	now    time.Time
}

func newServer(change func(*Options)) *server {
	options := defaultOptions()
	if change != nil {
		change(&options)
	}
	return &server{Plan: New(options), queue: policy.NewQueue(), values: map[string]int{}, now: time.Unix(1000, 0)}
}

func (s *server) update(change policy.Change) { s.Update(s.queue, change, s.log) }

func (s *server) put(j job.Live, value int) {
	j.Resources = job.Amounts{{Name: "jobs_running", Value: float64(value)}}
	s.queue.Waiting[j.ID] = &j
	s.values[j.ID] = value
	s.update(policy.Change{Jobs: []string{j.ID}})
}

func (s *server) submit(user string, jobs int) {
	for range jobs {
		s.next++
		s.put(job.Live{ID: fmt.Sprint(s.next), User: user, Queue: "workq", State: job.Queued}, policy.Unranked)
	}
}

func (s *server) run(user string, running int, started ...string) {
	s.queue.SetUsage(job.Usage{User: user, Running: running})
	for _, id := range started {
		delete(s.queue.Waiting, id)
	}
	s.update(policy.Change{Users: []string{user}, Jobs: started})
}

// drain writes all that is due, and spells each alter as id=value, with ! if it is urgent.
func (s *server) drain() string {
	var alters []string
	for alter, due := s.Next(s.now); due > 0; alter, due = s.Next(s.now) {
		s.values[alter.ID] = alter.values.rung
		spelled := fmt.Sprint(alter.ID, "=", alter.values.rung)
		if alter.Urgent {
			spelled += "!"
		}
		alters = append(alters, spelled)
		s.Done(alter, Written, s.now)
	}
	return strings.Join(alters, " ")
}

func TestTheLadderMostUrgentFirst(t *testing.T) {
	s := newServer(nil)
	s.run("a", 4)
	s.run("c", 2)
	s.submit("a", 3)
	s.submit("c", 3)
	testenv.Equal(t, "at first", s.drain(), "4=2! 5=3! 1=4! 2=5! 6=4 3=6")
	s.run("c", 3, "4")
	testenv.Equal(t, "after a start", s.drain(), "")
	s.run("a", 3)
	testenv.Equal(t, "after an end", s.drain(), "1=3! 2=4! 3=5")
}

func TestOnlyTheNewestStateIsWritten(t *testing.T) {
	s := newServer(nil)
	s.submit("a", 1)
	for _, running := range []int{5, 4, 50_000} {
		s.run("a", running)
	}
	testenv.Equal(t, "alters", s.drain(), "1=50000!")
	s.run("a", 200_000)
	testenv.Equal(t, "past the default", s.drain(), "1=99999!")
}

func TestHeldJobsArraysAndQueuesToLeaveAlone(t *testing.T) {
	s := newServer(func(o *Options) { o.Policy.Priority.SkipQueues = []string{"own"} })
	s.put(job.Live{ID: "1", User: "a", State: job.Held}, 0)
	s.put(job.Live{ID: "2", User: "a", State: job.Queued, Queue: "own"}, 7)
	s.put(job.Live{ID: "3[]", User: "a", State: job.Queued, Subjobs: 50}, 7)
	s.put(job.Live{ID: "4", User: "a", State: job.Queued}, 7)
	testenv.Equal(t, "alters", s.drain(), "1=100000! 3[]=0! 4=1!")
}

func TestThePlainCount(t *testing.T) {
	s := newServer(func(o *Options) { o.Policy.Priority.Policy = policy.Count })
	s.run("a", 4)
	s.submit("a", 3)
	testenv.Equal(t, "alters", s.drain(), "1=4! 2=4! 3=4")
}

func TestAJobThatCannotBeAlteredGivesUpItsRung(t *testing.T) {
	for result, want := range map[Result]string{Unalterable: "2=0!", Started: "2=1!", Unreachable: "1=0! 2=1!"} {
		s := newServer(nil)
		s.submit("a", 2)
		alter, _ := s.Next(s.now)
		s.Done(alter, result, s.now)
		testenv.Equal(t, fmt.Sprint("after result ", result), s.drain(), want)
	}
}

func TestAJobThatAlwaysFailsHoldsUpNoOther(t *testing.T) {
	for _, result := range []Result{Misconfigured, Unreachable} {
		s := newServer(nil)
		s.submit("a", 2)
		for range 2 {
			s.now = s.now.Add(time.Minute)
			alter, _ := s.Next(s.now)
			s.Done(alter, result, s.now)
		}
		testenv.Equal(t, fmt.Sprint("after result ", result), s.drain(), "2=1!")
		s.now = s.now.Add(time.Minute)
		testenv.Equal(t, "after its rest", s.drain(), "1=0!")
	}
}

func TestOurWriteCountsUntilTheServerSaysOtherwise(t *testing.T) {
	s := newServer(nil)
	s.submit("a", 1)
	s.drain()
	s.log.Current = s.now.Add(time.Minute)
	s.update(policy.Change{Reset: true})
	testenv.Equal(t, "on a server that logs no alters", s.drain(), "")
	s.put(*s.queue.Waiting["1"], 77)
	s.log.Current = s.now.Add(2 * time.Minute)
	s.update(policy.Change{})
	testenv.Equal(t, "after somebody else's alter", s.drain(), "1=0!")
}

func TestOwnersGetTheirValueInTheSameAlter(t *testing.T) {
	s := newServer(func(o *Options) { o.OwnerOf = func(*job.Live) int { return 100 } })
	s.submit("a", 1)
	alter, _ := s.Next(s.now)
	testenv.Equal(t, "settings", alter.Settings, []Setting{{"jobs_running", 0}, {"owner_priority", 100}})
}

func TestADeepQueueKeepsItsOrderAtLittleCost(t *testing.T) {
	const jobs, ends = 2000, 500
	s := newServer(nil)
	s.run("a", 10)
	s.submit("a", jobs)
	s.drain()
	alters := 0
	for first := 1; first <= ends; first++ {
		s.run("a", 10, fmt.Sprint(first)) // one ends, and the next starts
		s.submit("a", 1)
		alters += len(strings.Fields(s.drain()))
		var rungs []int
		for id := first + 1; id <= s.next; id++ {
			rungs = append(rungs, s.values[fmt.Sprint(id)])
		}
		isExactInFront := rungs[0] == 10 && rungs[exactRungs-1] == 10+exactRungs-1
		if !slices.IsSorted(rungs) || !isExactInFront || rungs[jobs-1] > 2*jobs {
			t.Fatalf("after %d ends: %v", first, rungs)
		}
	}
	if alters > 50*ends {
		t.Errorf("%d alters for each end", alters/ends)
	}
}

func TestAUserWhoHoldsNothingIsForgotten(t *testing.T) {
	s := newServer(nil)
	s.submit("a", 1)
	s.run("a", 1, "1")
	testenv.Equal(t, "users while the job runs", len(s.users), 1)
	s.run("a", 0)
	// Nothing has been ranked, as in a sink that stands by.
	testenv.Equal(t, "users after its end", len(s.users)+len(s.stale), 0)

	s.submit("a", 2)
	s.Next(s.now)
	s.run("a", 0, "2", "3")
	testenv.Equal(t, "the alters of deleted jobs", s.drain(), "")

	s.run("b", 3)
	s.queue = policy.NewQueue()
	s.update(policy.Change{Reset: true})
	testenv.Equal(t, "users after a copy that leaves them out", len(s.users), 0)
}

func TestAUserWithOnlyHeldJobsIsKept(t *testing.T) {
	s := newServer(nil)
	s.run("a", 1)
	s.put(job.Live{ID: "1", User: "a", State: job.Held}, 1)
	s.run("a", 0)
	testenv.Equal(t, "while held", s.drain(), "1=100000!")
	s.put(job.Live{ID: "1", User: "a", State: job.Queued}, policy.Unranked)
	testenv.Equal(t, "when released", s.drain(), "1=0!")
}

func TestTheAltersOfManyUsersComeInTheOrderOfTheirRungs(t *testing.T) {
	const users = 20_000
	s := newServer(nil)
	for i := range users {
		name := fmt.Sprint("u", i)
		s.run(name, i*7919%users) // each count once, since 7919 is prime
		s.submit(name, 1)
	}
	for rung := range users {
		alter, due := s.Next(s.now)
		if alter.values.rung != rung || due != users-rung {
			t.Fatalf("alter %d has rung %d, with %d due", rung, alter.values.rung, due)
		}
		s.Done(alter, Written, s.now)
	}
}

func TestAUsersAltersMoveWithTheirCountWhileOthersAreDue(t *testing.T) {
	s := newServer(nil)
	for _, running := range []int{50, 40, 30, 20, 10} {
		s.run(fmt.Sprint("u", running), running)
		s.submit(fmt.Sprint("u", running), 1)
		s.Next(s.now)
	}
	s.run("u50", 55)
	s.run("u30", 60)
	testenv.Equal(t, "alters", s.drain(), "5=10! 4=20! 2=40! 1=55! 3=60!")
}

// ownerValues writes all that is due, and gives the owner priority that each job has then.
func (s *server) ownerValues() map[string]int {
	s.drain()
	owners := map[string]int{}
	for id, j := range s.jobs {
		owners[id] = j.actual.owner
	}
	return owners
}

func TestAnOwnerWhoIsOverBudgetGoesBehindEveryGuest(t *testing.T) {
	for _, ownersFirst := range []bool{true, false} {
		s := newServer(func(o *Options) {
			o.Policy.Priority.OverBudget = policy.Last
			o.Policy.Owners.First = ownersFirst
			o.OwnerOf = func(j *job.Live) int { return map[string]int{"owner": 100, "guest": 10}[j.User] }
		})
		s.submit("owner", 1)
		s.submit("guest", 1)
		s.run("guest", 20_000)
		s.SetSharing(policy.NewSharing(s.priority, nil, policy.Overspent{Field: "user", Values: []string{"owner"}}))
		owners := s.ownerValues()
		result := func(id string) float32 { // by the manual's formulas, in the scheduler's precision
			if ownersFirst {
				return float32(10001*owners[id] - s.values[id])
			}
			return float32(owners[id] - 101*s.values[id])
		}
		isGuestAhead := result("2") > result("1")
		testenv.Equal(t, fmt.Sprint("the guest is ahead with owners.first ", ownersFirst), isGuestAhead, true)
	}
}

func TestOwnersPlainJobsAreMembersForAsMuchAsHasComeFreeOnTheirNodes(t *testing.T) {
	s := newServer(func(o *Options) {
		o.OwnerOf = func(*job.Live) int { return 10 }
		o.MayUse = func(j *job.Live, class string) bool { return j.User == "ada" && class == "new" }
	})
	for i, cpus := range []float64{1, 8, 2, 2, 2} {
		id := fmt.Sprint(i + 1)
		j := &job.Live{ID: id, User: "ada", State: job.Queued, Resources: job.Amounts{{Name: "ncpus", Value: cpus}}}
		if i == 0 {
			j.User = "bob"
		}
		s.queue.Waiting[id] = j
	}
	s.update(policy.Change{Reset: true})
	guests := map[string]int{"1": 10, "2": 10, "3": 10, "4": 10, "5": 10}
	free := func(rooms ...policy.Room) map[string]int {
		s.queue.Freed = rooms
		s.update(policy.Change{})
		return s.ownerValues()
	}
	testenv.Equal(t, "on a full cluster", free(), guests)
	testenv.Equal(t, "with room on another's nodes", free(policy.Room{Class: "old", CPUs: 64}), guests)
	testenv.Equal(t, "with five CPUs on hers", free(policy.Room{Class: "new", CPUs: 5}),
		map[string]int{"1": 10, "2": 10, "3": 100, "4": 100, "5": 10})
	testenv.Equal(t, "once those are taken", free(), guests)
}
