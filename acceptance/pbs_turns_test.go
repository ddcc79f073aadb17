//go:build pbs

package acceptance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func withAndWithoutTheGate(t *testing.T, test func(t *testing.T, s server)) {
	for _, mode := range []string{"priority", "gate"} {
		t.Run(mode, func(t *testing.T) {
			onBothServers(t, "--"+mode, func(t *testing.T, s server) {
				s.start("run", "--"+mode)
				test(t, s)
			})
		})
	}
}

// occupyAroundCarol leaves no CPU that a job could have for long without delaying one of eight CPUs.
func (s server) occupyAroundCarol() (running map[string][]string) {
	s.starts(2, func() { s.submit("carol", 2, "-l", "ncpus=2", "-l", "walltime=90000") })
	return s.occupy(4, 4, 0, 0)
}

// Carol runs two jobs and asks for eight CPUs. Draining takes alice and bob below two, with their queues still full.
func TestPBSATurnThatHasComeIsKept(t *testing.T) {
	withAndWithoutTheGate(t, func(t *testing.T, s server) {
		s.orderStrictly()
		running := s.occupyAroundCarol()
		wide := s.Submit("carol", "-l", "ncpus=8")
		s.awaitRungs(2, wide)
		for _, user := range []string{"alice", "bob"} {
			s.awaitRungs(4, s.submit(user, 5, "-l", "walltime=7200")[:2]...) // too long to be backfilled
		}
		started := s.starts(1, func() {
			for i := range 4 {
				s.Run("qdel", running["alice"][i])
				time.Sleep(time.Second)
			}
			s.Run("qdel", running["bob"]...)
		})
		testenv.Equal(t, "the next start", started[0].id, wide)
	})
}

func TestPBSAJobThatCanNeverStartGivesUpItsTurn(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.orderStrictly()
		s.start("run", "--gate")
		running := s.occupyAroundCarol()
		s.awaitRungs(0, s.Submit("dave", "-l", "ncpus=99"))
		wide := s.Submit("carol", "-l", "ncpus=8")
		s.submit("alice", 40, "-l", "walltime=7200")
		s.submit("bob", 40, "-l", "walltime=7200")

		// The oldest of the others' jobs ends each second. Unless nodes are drained, there is always another.
		ends := slices.Concat(running["alice"], running["bob"])
		seen := len(s.records())
		noteStarts := func() (hasStarted bool) {
			news := s.records()[seen:]
			seen += len(news)
			ends = append(ends, idsOf(slices.DeleteFunc(news, func(r record) bool { return r.kind != "S" }))...)
			return slices.Contains(ends, wide)
		}
		s.timed("the wide job started after", func() {
			for ended := 0; !noteStarts() && ended < len(ends); ended++ {
				if ended == 60 {
					t.Fatal("the others go on filling its nodes")
				}
				s.Run("qdel", ends[ended])
				time.Sleep(time.Second)
			}
			testenv.Eventually(t, "the wide job", noteStarts)
		})
	})
}

func TestPBSJobsThatCannotStartCostNoTurn(t *testing.T) {
	obstacles := map[string]func(s server) (options []string){
		"a licence": func(s server) []string {
			create := []string{"create resource solver type=long,flag=q", "set server resources_available.solver=1"}
			s.qmgrForTest(create, "unset server resources_available.solver", "delete resource solver")
			s.checkResource("solver")
			return []string{"-l", "solver=1"}
		},
		"a limit": func(s server) []string {
			const create = `create queue one queue_type=execution,enabled=true,started=true,max_run="[o:PBS_ALL=1]"`
			s.qmgrForTest([]string{create}, "delete queue one")
			return []string{"-q", "one"}
		},
		"a stopped queue": func(s server) []string {
			const create = "create queue stopped queue_type=execution,enabled=true,started=false"
			s.qmgrForTest([]string{create}, "delete queue stopped")
			return []string{"-q", "stopped"}
		},
		"a future reservation": func(s server) []string {
			begin := time.Now().Add(5 * time.Hour).Format("200601021504")
			said := s.As("carol", "pbs_rsub", "-I", "20", "-R", begin, "-D", "7200",
				"-l", "select=1:ncpus=1", "-U", "carol,dave")
			id, _, _ := strings.Cut(said, ".")
			s.t.Cleanup(func() { s.Run("pbs_rdel", id) })
			return []string{"-q", id}
		},
	}
	for name, create := range obstacles {
		t.Run(name, func(t *testing.T) {
			onBothServers(t, "--gate", func(t *testing.T, s server) {
				options := create(s)
				s.start("run", "--gate")
				// Dave takes the licence or the limit's one job, where there is one to take.
				taken := 0
				if name == "a licence" || name == "a limit" {
					taken = len(s.starts(1, func() { s.Submit("dave", options...) }))
				}
				four := s.starts(1, func() { s.Submit("dave", "-l", "ncpus=4") })[0].id
				s.occupy(4, 4-taken, 0, 0)
				s.submit("alice", 4)
				s.submit("carol", 10, options...)
				plain := s.submit("carol", 4)
				s.awaitRungs(0, plain...)
				testenv.Equal(t, "starts", idsOf(s.starts(4, func() { s.Run("qdel", four) })), plain)
			})
		})
	}
}

func TestPBSVaryingOnesRequestsWinsNoTurns(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.start("run", "--gate")
		six := s.starts(2, func() { s.submit("dave", 2, "-l", "ncpus=6") })[0].id
		for i := range 8 {
			memory := fmt.Sprintf("mem=%dmb", 10+i)
			walltime := fmt.Sprint("walltime=", 600+i)
			s.Submit("alice", "-l", memory, "-l", walltime, "-p", "1000", "-P", fmt.Sprint("p", i))
		}
		s.awaitRungs(0, s.submit("bob", 8)...)
		testenv.Equal(t, "starts", usersOf(s.starts(6, func() { s.Run("qdel", six) })), "map[alice:3 bob:3]")
	})
}

func TestPBSAUsersOwnOrderCounts(t *testing.T) {
	withAndWithoutTheGate(t, func(t *testing.T, s server) {
		running := s.occupy(12, 0, 0, 0)["alice"]
		bob := s.submit("bob", 4)
		s.awaitRungs(0, bob[:2]...)
		s.timed("qalter -p counted after", func() {
			s.As("bob", "qalter", "-p", "5", bob[3])
			s.awaitRungs(0, bob[3], bob[0])
		})
		var urgent string
		s.timed("qsub -p counted after", func() {
			urgent = s.Submit("bob", "-p", "9")
			s.awaitRungs(0, urgent, bob[3])
		})
		want := []string{urgent, bob[3], bob[2], bob[1], bob[0]}
		s.timed("qorder counted after", func() {
			s.As("bob", "qorder", bob[0], bob[2])
			s.awaitRungs(0, want...)
		})
		testenv.Equal(t, "starts", idsOf(s.starts(5, func() { s.Run("qdel", running[:5]...) })), want)
	})
}

func TestPBSAJobWhoseDependencyIsMetIsRankedAtOnce(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		s.with("snapshots", "false").start("run", "--gate") // so only the log can tell
		running := s.occupy(10, 2, 0, 0)
		s.submit("alice", 3)
		later := s.Submit("bob", "-W", "depend=afterany:"+running["bob"][0])
		s.awaitGate()
		s.stopScheduling() // the server may release the job after the end's own cycle
		s.Run("qdel", running["bob"][0])
		s.awaitRungs(1, later)
		testenv.Equal(t, "the start", s.starts(1, func() { s.Qmgr("set server scheduling=true") })[0].id, later)
	})
}

// At its submission bob's job sorts behind alice's wide one, and is too long to be backfilled.
func TestPBSAJobThatIsRankedFirstStartsOnIdleCPUs(t *testing.T) {
	withAndWithoutTheGate(t, func(t *testing.T, s server) {
		s.orderStrictly()
		s.occupy(8, 0, 0, 0)
		s.awaitRungs(8, s.Submit("alice", "-l", "ncpus=12"))
		time.Sleep(3 * time.Second) // so that no earlier cycle is still to come
		s.timed("it started after", func() {
			started := s.starts(1, func() { s.Submit("bob", "-l", "walltime=7200") })
			testenv.Equal(t, "the start", started[0].user, "bob")
		})
	})
}
