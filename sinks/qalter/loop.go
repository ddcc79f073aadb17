package qalter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	stageName = "qalter"
	// With no news, the loop looks at the clock this often.
	idleInterval     = 250 * time.Millisecond
	reviewInterval   = 15 * time.Second
	announceInterval = 2 * time.Second
	// A processor that has just started gets this long to say who is over budget.
	balancesWait = 10 * time.Second
)

var errStale = errors.New(
	"the queue topic does not show the present, so nothing is altered; check produce and process")

// loop decides, again and again, whether an alter may be written now. It belongs to one goroutine.
type loop struct {
	*sink
	observer *observer
	election *election
	health   *health.Registry
	// announce tells the page that this sink writes, and what troubles it. announced is when it last did.
	announce  func(troubles []string)
	announced time.Time

	// pending is what has changed since the last update. The follower adds to it, under its own lock.
	pending  policy.Change
	progress wire.Progress
	// isActive is unset until the first step, and whenever the sink stands by.
	isActive bool
	reviewed time.Time
	// unbudgeted is when the queue began to show the present without balances. It is zero while it has them.
	unbudgeted time.Time
	// needsCycle is set from when a job overtakes others until the urgent alters have been written.
	needsCycle bool
	budget     budgetMeter
	failures   failures
}

func (l *loop) run(ctx context.Context, follower *queueview.Follower, news signal) error {
	for {
		l.takeObservations()
		follower.Read(l.update)
		wait := l.act(ctx)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-news:
		case <-time.After(wait):
		}
	}
}

func (l *loop) takeObservations() {
	if rules := l.observer.rules.Swap(nil); rules != nil {
		l.plan.SetRules(rules)
	}
	if topJobs := l.observer.topJobs.Swap(nil); topJobs != nil {
		l.plan.JudgeTurns(*topJobs, time.Now())
	}
}

// update is called under the follower's lock.
func (l *loop) update(view *queueview.View) {
	l.sink.update(view, l.pending)
	l.pending = policy.Change{}
	if view.Starts != l.progress.Starts {
		l.observer.lastStart.Store(new(time.Now()))
	}
	l.progress = view.Progress
}

// act does the next thing, if this sink may, and says how long there is nothing more to do unless news comes.
func (l *loop) act(ctx context.Context) (wait time.Duration) {
	now := time.Now()
	elected, unfit := l.election.state()
	if elected || unfit != nil {
		l.announceIfDue(now)
	}
	switch {
	case !elected:
		l.standBy(unfit)
	case !l.progress.IsCurrent(now):
		l.standBy(errStale)
	case l.awaitsBalances(now):
		l.standBy(nil)
	case now.Before(l.failures.pausedUntil):
		l.standBy(l.failures.problem)
		return l.failures.pausedUntil.Sub(now)
	default:
		return l.step(ctx, now)
	}
	return idleInterval
}

func (l *loop) announceIfDue(now time.Time) {
	if now.Sub(l.announced) < announceInterval {
		return
	}
	l.announced = now
	var troubles []string
	problems := l.health.All()
	for _, stage := range []string{stageName, gateStage} {
		if problems[stage] != nil {
			troubles = append(troubles, problems[stage].Error())
		}
	}
	l.announce(troubles)
}

// awaitsBalances keeps a restart from sending all who are over budget to the front, and a moment later back again.
func (l *loop) awaitsBalances(now time.Time) bool {
	if !l.sharing.HeedsBudgets() || !l.progress.Budgeted.IsZero() {
		l.unbudgeted = time.Time{}
		return false
	}
	l.unbudgeted = cmp.Or(l.unbudgeted, now)
	return now.Sub(l.unbudgeted) < balancesWait
}

// standBy takes nil for a sink that is well, and only not the writer.
func (l *loop) standBy(reason error) {
	l.isActive = false
	l.health.Set(stageName, reason)
	l.budget = budgetMeter{}
	l.openGate()
}

// step makes at most one alter.
func (l *loop) step(ctx context.Context, now time.Time) (wait time.Duration) {
	if !l.isActive {
		l.plan.ForgetEnds()
		l.isActive = true
	}
	if now.Sub(l.reviewed) > reviewInterval {
		l.plan.Review()
		l.reviewed = now
	}
	alter, due := l.plan.Next(now)
	l.report(due)
	isUrgent := due > 0 && alter.Urgent
	l.tellGate(isUrgent)
	if l.needsCycle && !isUrgent {
		l.observer.askForCycle(now)
		l.needsCycle = false
	}
	if due == 0 {
		l.meterBudget(false, now)
		return idleInterval
	}

	// Waiting here, and not inside the call, lets newer and more urgent alters go first.
	untilAllowed, err := l.writer.untilAllowed(alter.Urgent)
	if err != nil {
		l.failures.pause(err, setupPause)
		return 0
	}
	l.meterBudget(isUrgent && untilAllowed > 0, now)
	if untilAllowed > 0 {
		return min(idleInterval, untilAllowed)
	}
	overtakes := l.plan.Overtakes(alter) // which compares with the values that the alter replaces
	result, err := l.write(ctx, alter)
	if overtakes && result == pbs.Altered {
		l.needsCycle = true
	}
	switch l.failures.note(result, err) {
	case giveWay:
		l.election.giveWay(err)
	case reportRefusals:
		l.complain(pbs.AllRefused)
	case carryOn:
	}
	return 0
}

func (l *loop) report(due int) {
	l.metrics.due.Set(float64(due))
	if due == 0 && !l.plan.IsResting() {
		l.failures.problem = nil // the jobs that failed wait no longer
	}
	l.health.Set(stageName, cmp.Or(l.failures.problem, l.observer.formulaFault.get(), l.sharing.Check()))
	l.observer.wantsTopJobs.Store(l.plan.IsTurnInDoubt())
}

// tellGate lets a waiting cycle go on once no urgent alter is due. The others cannot change who starts next.
func (l *loop) tellGate(hasUrgentAlters bool) {
	if l.keeper == nil {
		return
	}
	tell := l.keeper.Acknowledge
	if hasUrgentAlters {
		tell = l.keeper.Renew
	}
	l.observer.keeperFault.set(tell(l.progress))
}

func (l *loop) meterBudget(waiting bool, now time.Time) {
	if l.budget.note(waiting, now) {
		l.complain(pbs.BudgetShort)
	}
}

// complain puts a lasting trouble in the log, and leaves it for doctor.
func (l *loop) complain(trouble pbs.Trouble) {
	l.warnings.advise(trouble)
	if err := l.writer.client.Note(trouble); err != nil {
		l.warnings.warn("doctor will not learn of the sink's trouble", err)
	}
}
