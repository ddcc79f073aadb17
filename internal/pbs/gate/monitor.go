package gate

import (
	"errors"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
)

const (
	// A cycle that has been asked for begins within this time, unless another is running.
	answerTimeout = 2 * time.Second
	// The start of a job is in the log within this time, if its cycle was short.
	startDelay = time.Second
	// While a scheduler fails, it is asked for a cycle this often, so that a repair is seen.
	retryInterval = 15 * time.Second
	// Of the recent cycles, this many may have missed the rungs.
	toleratedMisses = 2
)

var (
	// ErrNotSeen means that nothing is known to be wrong, but that no cycle has shown the gate to work.
	ErrNotSeen = errors.New("no cycle has been seen to pass the gate yet")
	// ErrOpen means that cycles pass the gate, but without waiting.
	ErrOpen = errors.New("cycles pass the gate without waiting")

	errBypassed = errors.New("its cycles do not pass the gate. " +
		"Its sched_config must run sched_priv/qstream_gate, " +
		"and that script must name an installed qstream and the sink's gate.dir; run qstream setup --gate --apply")
)

// Monitor judges the gate by its effect. Where there is no evidence either way, it asks for a cycle.
// It belongs to one goroutine.
type Monitor struct {
	dir     Dir
	watches map[string]*watch
}

// watch is what is known of one scheduler.
type watch struct {
	passage Passage
	// proven is set when a cycle has passed since the watch began.
	proven bool
	// asked is when the cycle was first asked for that has yet to pass, and askedAgain when last.
	asked, askedAgain time.Time
	cycles            cycles
	// hadSink says that a sink was acknowledging when the scheduler was last judged.
	hadSink bool
}

// NewMonitor has seen nothing yet.
func NewMonitor(dir Dir) *Monitor { return &Monitor{dir: dir, watches: map[string]*watch{}} }

// Verdict is the state of one scheduler's gate.
type Verdict struct {
	Problem error
	Passage Passage
	// NeedsCycle asks the caller to start a cycle, and then to call Asked.
	NeedsCycle bool
}

// Judge takes a scheduler's state as the server gave it at a time.
// LastStart is when the log last showed a start by any scheduler, or zero.
func (m *Monitor) Judge(scheduler pbs.Scheduler, now, lastStart time.Time) Verdict {
	passage := m.dir.Passage(scheduler.Name)
	w := m.watches[scheduler.Name]
	if w == nil {
		w = &watch{passage: passage, cycles: read[cycles](m.dir, cyclesFile(scheduler.Name))}
		m.watches[scheduler.Name] = w
	}
	before := w.cycles
	w.observe(scheduler, passage, now)
	if w.cycles != before {
		_ = write(m.dir, cyclesFile(scheduler.Name), w.cycles) // without it, the next monitor learns anew
	}
	problem := w.judge(scheduler, now)

	hasSink := m.dir.Acknowledgement().IsValid(now)
	if hasSink && !w.hadSink {
		w.askedAgain = time.Time{} // so that a cycle can show at once that the gate works again
	}
	w.hadSink = hasSink
	mayBeMended := problem != nil && (hasSink || !errors.Is(problem, ErrOpen))
	isOverdue := now.Sub(passage.Time) > scheduler.Iteration+time.Minute
	// A start long after the last passage comes from a long cycle, from qrun, or from a cycle that went round the gate.
	isInDoubt := !scheduler.InCycle && lastStart.Sub(m.latestPassage()) > startDelay
	mayAsk := scheduler.Enabled && !scheduler.Down && now.Sub(w.askedAgain) >= retryInterval

	verdict := Verdict{Passage: passage, NeedsCycle: mayAsk && (mayBeMended || isOverdue || isInDoubt)}
	if problem != nil {
		verdict.Problem = fmt.Errorf("scheduler %s: %w", scheduler.Name, problem)
	}
	return verdict
}

// Asked notes that the server has taken a request for a cycle.
func (m *Monitor) Asked(scheduler string, now time.Time) {
	w := m.watches[scheduler]
	w.askedAgain = now
	if w.asked.IsZero() {
		w.asked = now
	}
}

func (m *Monitor) latestPassage() (latest time.Time) {
	for name := range m.watches {
		if passed := m.dir.Passage(name).Time; passed.After(latest) {
			latest = passed
		}
	}
	return latest
}

func (w *watch) observe(scheduler pbs.Scheduler, passage Passage, now time.Time) {
	if !passage.Time.Equal(w.passage.Time) {
		w.proven = true
		w.asked = time.Time{}
	}
	w.passage = passage
	w.cycles.observe(scheduler.InCycle, passage.Time, now)
}

func (w *watch) judge(scheduler pbs.Scheduler, now time.Time) error {
	switch {
	case !scheduler.Enabled && w.passage.Time.IsZero():
		return fmt.Errorf("%w, since scheduling is off", ErrNotSeen)
	case w.cycles.isStalled(scheduler.CycleLimit):
		return fmt.Errorf("it has been Scheduling for %s with no cycle passing the gate; "+
			"if no job starts, restart pbs_sched, and otherwise run qstream setup --gate --apply",
			w.cycles.running().Round(time.Second))
	case !scheduler.Enabled:
		return nil
	case scheduler.Down:
		return errors.New("it is down, so no cycle passes the gate; start pbs_sched")
	case !scheduler.InCycle && !w.asked.IsZero() && now.Sub(w.asked) > answerTimeout:
		return errBypassed
	case !w.proven:
		return ErrNotSeen
	}
	return judgeOutcomes(w.passage)
}

// judgeOutcomes forgives a single slow cycle. One that finds no sink is over as soon as the next finds one.
func judgeOutcomes(passage Passage) error {
	timeouts := 0
	for _, outcome := range passage.Recent {
		if outcome == TimedOut {
			timeouts++
		}
	}
	switch {
	case timeouts > toleratedMisses:
		return fmt.Errorf("%d of its last %d cycles timed out at the gate and saw old rungs; "+
			"look for a slow modifyjob hook, a slow broker or a busy host", timeouts, len(passage.Recent))
	case passage.Outcome() == Open:
		return fmt.Errorf("%w, as no sink was ready for them or the accounting log cannot be read", ErrOpen)
	}
	return nil
}
