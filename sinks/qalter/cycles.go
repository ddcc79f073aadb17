package qalter

import (
	"context"
	"errors"
	"time"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
)

const (
	gateStage = "gate"
	// A burst of submissions starts one cycle in this time.
	cycleSpacing = time.Second
)

// The observer starts a scheduling cycle for two reasons: to see that it passes the gate,
// and because a job has been moved forward, which starts none by itself.

func (o *observer) judgeGate(ctx context.Context, monitor *gate.Monitor) error {
	now := time.Now()
	var lastStart time.Time
	if seen := o.lastStart.Load(); seen != nil {
		lastStart = *seen
	}
	var problems []error
	for _, scheduler := range o.schedulers {
		verdict := monitor.Judge(scheduler, now, lastStart)
		if verdict.NeedsCycle && o.startCycle(ctx, scheduler.Name) {
			monitor.Asked(scheduler.Name, time.Now())
			o.awaitsCycle = true
		}
		o.metrics.waited.WithLabelValues(scheduler.Name).Set(verdict.Passage.Waited.Seconds())
		problems = append(problems, verdict.Problem)
	}
	return errors.Join(problems...)
}

func (o *observer) reportGate(problem error) {
	if err := o.gateDir.Check(); err != nil {
		problem = err
	}
	if err := o.keeperFault.get(); err != nil {
		problem = err
	}
	o.health.Set(gateStage, problem)
	// These two are how every start of the sink begins.
	if problem != nil && !errors.Is(problem, gate.ErrNotSeen) && !errors.Is(problem, gate.ErrOpen) {
		o.warnings.warn("the gate does not work", problem)
	}
}

// askForCycle says that a job has just been moved forward.
func (o *observer) askForCycle(now time.Time) {
	o.overtaken.Store(&now)
	o.wantsCycle.send()
}

// cycleAfterOvertaking starts a cycle in each scheduler that has not seen the job at its new place.
func (o *observer) cycleAfterOvertaking(ctx context.Context) {
	overtaken := *o.overtaken.Load()
	// With the gate, the cycle of the job's own arrival is usually waiting for this very alter.
	if o.isGated && retry.Sleep(ctx, cycleSpacing) != nil {
		return
	}
	for _, scheduler := range o.schedulers {
		passage := o.gateDir.Passage(scheduler.Name)
		hasSeen := o.isGated && passage.Time.After(overtaken)
		if !hasSeen {
			o.startCycle(ctx, scheduler.Name)
		}
	}
	if !o.isGated {
		_ = retry.Sleep(ctx, cycleSpacing) // the caller sees the end of ctx
	}
}

func (o *observer) startCycle(ctx context.Context, scheduler string) (ok bool) {
	if err := o.client.StartCycle(ctx, scheduler); err != nil {
		o.warnings.warn("cannot start a scheduling cycle; "+
			"for any scheduler but the default one, that takes a PBS manager", err)
		return false
	}
	o.metrics.wakeUps.Inc()
	return true
}
