package gate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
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
	overwrite := func(r rig, text string) { testenv.Write(t, filepath.Join(string(r.dir), acknowledgementFile), text) }
	for name, damage := range map[string]func(rig){
		"withdrawn":       func(r rig) { r.Open() },
		"damaged":         func(r rig) { overwrite(r, "{") },
		"a later version": func(r rig) { overwrite(r, `{"version":2}`) },
		"no logs":         func(r rig) { testenv.Must(t, os.RemoveAll(r.logs)) },
	} {
		r := newRig(t)
		r.log(yesterday, end)
		r.acknowledge(yesterday, 0, time.Now())
		damage(r)
		testenv.Equal(t, name, r.wait(), Open)
	}
}

func TestAKeeperRenewsAndWithdrawsOnlyItsOwnAcknowledgement(t *testing.T) {
	r := newRig(t)
	marked := time.Now()
	later := wire.Progress{Position: job.Position{Name: yesterday, Offset: 99}, Current: marked.Add(time.Second)}
	testenv.Must(t, r.Renew(later))
	testenv.Equal(t, "before it has caught up", r.dir.Acknowledgement(), Acknowledgement{})

	r.acknowledge(yesterday, 7, marked)
	testenv.Must(t, r.Renew(later))
	renewed := r.dir.Acknowledgement()
	testenv.Equal(t, "the renewed offset", renewed.Offset, 7)
	testenv.Equal(t, "its life", renewed.Expires.Sub(marked), 3500*time.Millisecond)

	standby, err := NewKeeper(r.dir)
	testenv.Must(t, err)
	standby.Open()
	testenv.Equal(t, "after another sink stands by", r.dir.Acknowledgement().Offset, 7)

	r.Open()
	testenv.Must(t, r.Renew(later))
	testenv.Equal(t, "after it stands by itself", r.dir.Acknowledgement(), Acknowledgement{})
	r.acknowledge(yesterday, 7, later.Current)
	testenv.Equal(t, "after it has come back", r.dir.Acknowledgement().Offset, 7)
}

func TestAPassageIsNotedForTheMonitor(t *testing.T) {
	r := newRig(t)
	r.dir.Pass("default", r.logs)
	testenv.Eventually(t, "the passage", func() bool { return r.dir.Passage("default").Outcome() == Open })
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
