package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// server is a view, and the values that its jobs have been given.
type server struct {
	*Plan
	view   *queueview.View
	values map[string]int
	next   int
	now    time.Time
}

func newServer(change func(*config.Config)) *server {
	cfg := config.Default()
	if change != nil {
		change(cfg)
	}
	return &server{
		Plan: New(cfg, cfg.Priority.Depth, func(string) bool { return true }, nil), values: map[string]int{}, now: time.Unix(1000, 0),
		view: &queueview.View{Queue: policy.Queue{Users: map[string]job.Usage{}, Waiting: map[string]*job.Live{}}},
	}
}

func (s *server) put(j job.Live, value int) {
	j.Resources = job.Amounts{{Name: "jobs_running", Value: float64(value)}}
	s.view.Waiting[j.ID], s.values[j.ID] = &j, value
	s.Update(s.view, policy.Change{Jobs: []string{j.ID}})
}

func (s *server) submit(user string, jobs int) {
	for range jobs {
		s.next++
		s.put(job.Live{ID: fmt.Sprint(s.next), User: user, Queue: "workq", State: job.Queued}, policy.Unranked)
	}
}

func (s *server) run(user string, running int, started ...string) {
	s.view.Users[user] = job.Usage{Running: running}
	for _, id := range started {
		delete(s.view.Waiting, id)
	}
	s.Update(s.view, policy.Change{Users: []string{user}, Jobs: started})
}

// drain writes all that is due, and spells each alter as id=value, with ! if it is urgent.
func (s *server) drain() string {
	var alters []string
	for alter, due := s.Next(s.now); due > 0; alter, due = s.Next(s.now) {
		s.values[alter.ID] = alter.values.rung
		alters = append(alters, fmt.Sprint(alter.ID, "=", alter.values.rung, map[bool]string{true: "!"}[alter.Urgent]))
		s.Done(alter, pbs.Altered, s.now)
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
	s := newServer(func(cfg *config.Config) { cfg.Priority.SkipQueues = []string{"own"} })
	s.put(job.Live{ID: "1", User: "a", State: job.Held}, 0)
	s.put(job.Live{ID: "2", User: "a", State: job.Queued, Queue: "own"}, 7)
	s.put(job.Live{ID: "3[]", User: "a", State: job.Queued, Subjobs: 50}, 7)
	s.put(job.Live{ID: "4", User: "a", State: job.Queued}, 7)
	testenv.Equal(t, "alters", s.drain(), "1=100000! 3[]=0! 4=1!")
}

func TestThePlainCount(t *testing.T) {
	s := newServer(func(cfg *config.Config) { cfg.Priority.Policy = policy.Count })
	s.run("a", 4)
	s.submit("a", 3)
	testenv.Equal(t, "alters", s.drain(), "1=4! 2=4! 3=4")
}

func TestAJobThatCannotBeAlteredGivesUpItsRung(t *testing.T) {
	for result, want := range map[pbs.Result]string{pbs.Gone: "2=0!", pbs.Refused: "2=0!", pbs.Started: "2=1!", pbs.Unreachable: "1=0! 2=1!"} {
		s := newServer(nil)
		s.submit("a", 2)
		alter, _ := s.Next(s.now)
		s.Done(alter, result, s.now)
		testenv.Equal(t, string(result), s.drain(), want)
	}
}

func TestAJobThatAlwaysFailsHoldsUpNoOther(t *testing.T) {
	for _, result := range []pbs.Result{pbs.NotAllowed, pbs.Unreachable} {
		s := newServer(nil)
		s.submit("a", 2)
		for range 2 {
			s.now = s.now.Add(time.Minute)
			alter, _ := s.Next(s.now)
			s.Done(alter, result, s.now)
		}
		testenv.Equal(t, string(result), s.drain(), "2=1!")
		s.now = s.now.Add(time.Minute)
		testenv.Equal(t, "after its rest", s.drain(), "1=0!")
	}
}

func TestOurWriteCountsUntilTheServerSaysOtherwise(t *testing.T) {
	s := newServer(nil)
	s.submit("a", 1)
	s.drain()
	s.view.Current = s.now.Add(time.Minute)
	s.Update(s.view, policy.Change{Reset: true})
	testenv.Equal(t, "on a server that logs no alters", s.drain(), "")
	s.put(*s.view.Waiting["1"], 77)
	s.view.Current = s.now.Add(2 * time.Minute)
	s.Update(s.view, policy.Change{})
	testenv.Equal(t, "after somebody else's alter", s.drain(), "1=0!")
}

func TestOwnersGetTheirValueInTheSameAlter(t *testing.T) {
	s := newServer(nil)
	s.ownerOf = func(*job.Live) int { return 100 }
	s.submit("a", 1)
	alter, _ := s.Next(s.now)
	testenv.Equal(t, "settings", alter.Settings, []pbs.Setting{{Resource: "jobs_running", Value: 0}, {Resource: "owner_priority", Value: 100}})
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
		if !slices.IsSorted(rungs) || rungs[0] != 10 || rungs[exactRungs-1] != 10+exactRungs-1 || rungs[jobs-1] > 2*jobs {
			t.Fatalf("after %d ends: %v", first, rungs)
		}
	}
	if alters > 50*ends {
		t.Errorf("%d alters for each end", alters/ends)
	}
}
