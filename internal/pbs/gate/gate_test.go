package gate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	yesterday = "20200101"
	end       = "01/01/2020 10:00:00;E;1.h;user=ada end=5\n"
)

type rig struct {
	*Keeper
	t    *testing.T
	logs string
}

func newRig(t *testing.T) rig {
	keeper, err := NewKeeper(Dir(filepath.Join(t.TempDir(), "gate")))
	testenv.Must(t, err)
	return rig{keeper, t, t.TempDir()}
}

func (r rig) log(name, text string) { testenv.Write(r.t, filepath.Join(r.logs, name), text) }

func (r rig) acknowledge(name string, offset int, marked time.Time) {
	at := job.Position{Name: name, Offset: int64(offset)}
	testenv.Must(r.t, r.Acknowledge(wire.Progress{Position: at, Current: marked}))
}

func (r rig) wait() Outcome { return r.dir.wait(r.logs, time.Now()) }

func TestWhatACycleWaitsFor(t *testing.T) {
	today := time.Now().Format("20060102")
	for name, c := range map[string]struct {
		old, today string
		offset     int
		marked     time.Duration
		want       Outcome
	}{
		"all acknowledged":          {old: end, offset: len(end), want: Current},
		"an end that is not":        {old: end + end, offset: len(end), want: TimedOut},
		"an end in the next file":   {old: end, today: end, offset: len(end), want: TimedOut},
		"half a line after a crash": {old: end + end[:20], offset: len(end), want: Current},
		"a dead sink":               {old: end, marked: -3 * time.Second, want: Open},
		"a sink that dies":          {old: end, marked: -2200 * time.Millisecond, want: Open},
		"a clock that was set back": {old: end, marked: time.Hour, want: Open},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.log(yesterday, c.old)
			r.log(today, c.today)
			r.acknowledge(yesterday, c.offset, time.Now().Add(c.marked))
			testenv.Equal(t, "outcome", r.wait(), c.want)
		})
	}
}

func TestACycleGoesOnWhenTheSinkHasCaughtUp(t *testing.T) {
	r := newRig(t)
	r.log(yesterday, end)
	r.acknowledge(yesterday, 0, time.Now())
	outcome := make(chan Outcome)
	go func() { outcome <- r.dir.wait(r.logs, time.Now().Add(time.Hour)) }() // no timeout
	select {
	case early := <-outcome:
		t.Fatal("it did not wait:", early)
	case <-time.After(20 * time.Millisecond):
	}
	r.acknowledge(yesterday, len(end), time.Now())
	testenv.Equal(t, "outcome", <-outcome, Current)
}

func TestAnEndDuringTheWaitIsWaitedForToo(t *testing.T) {
	r := newRig(t)
	r.log(yesterday, end)
	r.acknowledge(yesterday, 0, time.Now())
	outcome := make(chan Outcome)
	go func() { outcome <- r.dir.wait(r.logs, time.Now().Add(time.Hour)) }() // no timeout
	time.Sleep(20 * time.Millisecond)
	r.log(yesterday, end+end)
	r.acknowledge(yesterday, len(end), time.Now())
	select {
	case early := <-outcome:
		t.Fatal("it did not wait for the second end:", early)
	case <-time.After(2 * quietTime):
	}
	r.acknowledge(yesterday, 2*len(end), time.Now())
	testenv.Equal(t, "outcome", <-outcome, Current)
}

func TestACycleLeavesTimeForTheNextEndToBeReported(t *testing.T) {
	r := newRig(t)
	r.log(yesterday, end)
	r.acknowledge(yesterday, len(end), time.Now())
	ended := time.Now().Add(-startupTime)
	testenv.Equal(t, "outcome", r.wait(), Current)
	if quiet := time.Since(ended); quiet < quietTime {
		t.Errorf("it went on %v after the end", quiet)
	}
}

func TestAnyFaultOpensTheGate(t *testing.T) {
	for name, damage := range map[string]func(rig){
		"withdrawn":       func(r rig) { r.Open() },
		"damaged":         func(r rig) { testenv.Write(t, filepath.Join(string(r.dir), acknowledgementFile), "{") },
		"a later version": func(r rig) { testenv.Write(t, filepath.Join(string(r.dir), acknowledgementFile), `{"version":2}`) },
		"no logs":         func(r rig) { testenv.Must(t, os.RemoveAll(r.logs)) },
	} {
		r := newRig(t)
		r.log(yesterday, end)
		r.acknowledge(yesterday, 0, time.Now())
		damage(r)
		testenv.Equal(t, name, r.wait(), Open)
	}
}

func TestAFolderThatOthersCanWriteToIsRefused(t *testing.T) {
	r := newRig(t)
	testenv.Must(t, os.Chmod(string(r.dir), 0o775))
	_, err := NewKeeper(r.dir)
	testenv.Contains(t, fmt.Sprint(err), "other users can write")
	r.dir.Pass("default", r.logs)
	testenv.Equal(t, "passage", r.dir.Passage("default").Outcome(), "")
}

func TestTheScriptAnswersWithAndWithoutQstream(t *testing.T) {
	program := filepath.Join(t.TempDir(), "q stream")
	script := testenv.Write(t, filepath.Join(t.TempDir(), "gate"), Script(program, "/a $(b)", "default", "/logs"))
	output, err := exec.Command(script).Output()
	testenv.Must(t, err)
	testenv.Equal(t, "without", string(output), "0\n")
	testenv.Write(t, program, "#!/bin/sh\nprintf '%s|' \"$@\"")
	output, err = exec.Command(script).Output()
	testenv.Must(t, err)
	testenv.Equal(t, "with", string(output), "pass-gate|/a $(b)|default|/logs|")
}

// watched is a monitor of one scheduler, with a clock of its own.
type watched struct {
	*Monitor
	t         *testing.T
	now       time.Time
	scheduler pbs.Scheduler
}

func newWatched(t *testing.T) *watched {
	scheduler := pbs.Scheduler{Name: "default", Enabled: true, Iteration: 10 * time.Minute, CycleLimit: 20 * time.Minute}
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
