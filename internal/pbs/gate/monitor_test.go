package gate

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// watched is a monitor of one scheduler, with a clock of its own.
type watched struct {
	*Monitor
	t         *testing.T
	now       time.Time
	scheduler pbs.Scheduler
}

func newWatched(t *testing.T) *watched {
	scheduler := pbs.Scheduler{
		Name: "default", Enabled: true, Iteration: 10 * time.Minute, CycleLimit: 20 * time.Minute,
	}
	return &watched{NewMonitor(Dir(t.TempDir())), t, time.Unix(1e9, 0), scheduler}
}

func (w *watched) pass(recent ...Outcome) {
	w.now = w.now.Add(time.Millisecond)
	testenv.Must(w.t, write(w.dir, passageFile("default"), Passage{Time: w.now, Recent: recent}))
}

func (w *watched) after(d time.Duration) Verdict {
	w.now = w.now.Add(d)
	verdict := w.Judge(w.scheduler, w.now, time.Time{})
	if verdict.NeedsCycle {
		w.Asked("default", w.now)
	}
	return verdict
}

func TestOnlyACycleOfItsOwnTimeSatisfiesTheMonitor(t *testing.T) {
	w := newWatched(t)
	w.pass(Current)
	if first := w.after(0); !errors.Is(first.Problem, ErrNotSeen) || !first.NeedsCycle {
		t.Errorf("at first: %+v", first)
	}
	testenv.Contains(t, fmt.Sprint(w.after(5*time.Second).Problem), "do not pass the gate")
	w.pass(Current)
	testenv.Equal(t, "after a cycle", w.after(time.Minute), Verdict{Passage: w.dir.Passage("default")})

	// A start in the log, or a long silence, calls for new evidence.
	testenv.Equal(t, "after a start", w.Judge(w.scheduler, w.now, w.now.Add(-time.Second)).NeedsCycle, true)
	testenv.Equal(t, "after a silence", w.after(11*time.Minute).NeedsCycle, true)
}

func TestOneTimeoutIsForgivenAndThreeAreNot(t *testing.T) {
	w := newWatched(t)
	w.after(0)
	w.pass(TimedOut, Current, Current, TimedOut, Open)
	testenv.Must(t, w.after(time.Second).Problem)
	w.pass(Current, TimedOut, Current, TimedOut, TimedOut)
	testenv.Contains(t, fmt.Sprint(w.after(time.Second).Problem), "3 of its last 5 cycles timed out")
	w.pass(Open, Current)
	if err := w.after(time.Second).Problem; !errors.Is(err, ErrOpen) {
		t.Errorf("with no sink: %v", err)
	}
}

func TestCyclesWithNothingToWaitForDoNotHideTimeouts(t *testing.T) {
	r := newRig(t)
	for range 3 {
		r.dir.note("default", TimedOut, timeout)
		r.dir.note("default", Current, 0) // the cycle that the sink asks for when it has caught up
	}
	r.dir.note("default", Current, 0) // doctor's
	testenv.Contains(t, fmt.Sprint(judgeOutcomes(r.dir.Passage("default"))), "3 of its last 7 cycles timed out")
}

func TestAStallIsJudgedByHowLongCyclesTake(t *testing.T) {
	w := newWatched(t)
	w.after(0)
	w.scheduler.InCycle = true
	w.pass(Current)
	w.after(0)
	testenv.Must(t, w.after(15*time.Second).Problem)
	w.pass(Current)
	w.after(0)
	w.Monitor = NewMonitor(w.dir) // as doctor's, which goes by what the sink has learnt
	w.after(0)
	w.pass(Current)
	w.after(0)
	testenv.Must(t, w.after(140*time.Second).Problem)
	w.Monitor = NewMonitor(w.dir)
	testenv.Contains(t, fmt.Sprint(w.after(20*time.Second).Problem), "has been Scheduling for 2m40s")
}

func TestNoCycleIsExpectedWhileSchedulingIsOff(t *testing.T) {
	w := newWatched(t)
	w.pass(Current)
	w.scheduler.Enabled = false
	if verdict := w.after(time.Hour); verdict.Problem != nil || verdict.NeedsCycle {
		t.Errorf("got %+v", verdict)
	}
}
