package qalter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
	"github.com/qstream-hpc/qstream/internal/stage"
)

const (
	gateStage  = "gate"
	noSettings = "cannot read the server's queues and limits, so jobs that cannot start may cost their users a turn"
	// A burst of submissions starts one cycle in this time.
	cycleSpacing = time.Second
)

// observer has the dealings with PBS that are not alters. It runs beside the sink, so that none of them delays one.
type observer struct {
	env stage.Env
	// client is nil in a dry run, and the observer then never runs.
	client   *pbs.Client
	changed  signal
	warnings *warnings

	// From the sink.
	wantsTopJobs atomic.Bool
	wantsCycle   signal
	overtaken    atomic.Pointer[time.Time]
	lastStart    atomic.Pointer[time.Time]
	keeperFault  atomic.Pointer[error]
	// To the sink, which empties them.
	rules   atomic.Pointer[limits.Rules]
	topJobs atomic.Pointer[[]string]
	// formulaFault points to nil while the schedulers sort by what the sink writes.
	formulaFault atomic.Pointer[error]

	// schedulers are those in use at the last poll.
	schedulers []pbs.Scheduler
	// awaitsCycle says that the last poll asked for a cycle, to see whether it passes the gate.
	awaitsCycle bool

	wakeUps prometheus.Counter
	waited  *prometheus.GaugeVec
}

func newObserver(env stage.Env, client *pbs.Client, changed signal) *observer {
	metrics := promauto.With(env.Metrics)
	return &observer{
		env: env, client: client, changed: changed, warnings: newWarnings(env.Log), wantsCycle: newSignal(),
		schedulers: []pbs.Scheduler{{Name: pbs.DefaultScheduler, Enabled: true}},
		wakeUps: metrics.NewCounter(prometheus.CounterOpts{
			Name: "qstream_gate_wakeups_total", Help: "Scheduling cycles that the sink has asked for.",
		}),
		waited: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "qstream_gate_wait_seconds", Help: "How long a scheduler's latest cycle waited at the gate.",
		}, []string{"sched"}),
	}
}

// askForCycle says that a job has just been moved forward.
func (o *observer) askForCycle(now time.Time) {
	o.overtaken.Store(&now)
	o.wantsCycle.send()
}

func (o *observer) run(ctx context.Context) {
	var monitor *gate.Monitor
	if o.env.Config.Gate.Enabled {
		monitor = gate.NewMonitor(o.gateDir())
		o.env.Health.Set(gateStage, gate.ErrNotSeen)
		defer o.env.Health.Set(gateStage, nil) // it is the next writer's concern
	}
	poll := time.NewTimer(0)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			o.awaitsCycle = false
			o.poll(ctx, monitor)
			if o.awaitsCycle {
				poll.Reset(cycleSpacing)
			} else {
				poll.Reset(o.client.PollInterval())
			}
		case <-o.wantsCycle:
			o.cycleAfterOvertaking(ctx)
		}
	}
}

func (o *observer) gateDir() gate.Dir { return gate.Dir(o.env.Config.Gate.Dir) }

func (o *observer) poll(ctx context.Context, monitor *gate.Monitor) {
	settings, err := o.client.Settings(ctx)
	if err != nil {
		o.warnings.warn(noSettings, err)
	} else {
		o.rules.Store(settings.Rules())
		o.schedulers = slices.DeleteFunc(settings.SchedulerStates(), isUnused)
		o.checkFormulas()
		o.changed.send()
	}
	if monitor != nil {
		if err == nil {
			err = o.judgeGate(ctx, monitor)
		}
		o.reportGate(err)
	}
	if o.wantsTopJobs.Load() && !o.awaitsCycle { // or two answers could come within one cycle
		o.listTopJobs(ctx)
	}
}

// isUnused is never true of the default scheduler, which a site turns off only for a while.
func isUnused(scheduler pbs.Scheduler) bool {
	return !scheduler.Enabled && scheduler.Name != pbs.DefaultScheduler
}

// checkFormulas notices a formula that has been changed since setup, as by a site's configuration management.
func (o *observer) checkFormulas() {
	var fault error
	for _, scheduler := range o.schedulers {
		err := policy.CheckFormula(o.env.Config.Policy(), scheduler.Formula)
		if errors.Is(err, policy.ErrIgnored) || errors.Is(err, policy.ErrReversed) {
			fault = fmt.Errorf("scheduler %s: %w; run qstream setup --priority", scheduler.Name, err)
			o.warnings.warn("the scheduler does not follow the priorities", fault)
		}
	}
	o.formulaFault.Store(&fault)
}

func (o *observer) listTopJobs(ctx context.Context) {
	ids, err := o.client.TopJobs(ctx)
	if err != nil {
		// With no word from PBS the turn lapses, which is safer than keeping it for a job that may never start.
		o.warnings.warn("cannot ask which jobs the scheduler drains nodes for, so a wide job may lose its turn", err)
	}
	o.topJobs.Store(&ids)
	o.changed.send()
}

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
		o.waited.WithLabelValues(scheduler.Name).Set(verdict.Passage.Waited.Seconds())
		problems = append(problems, verdict.Problem)
	}
	return errors.Join(problems...)
}

func (o *observer) reportGate(problem error) {
	if err := o.gateDir().Check(); err != nil {
		problem = err
	}
	if fault := o.keeperFault.Load(); fault != nil {
		problem = *fault
	}
	o.env.Health.Set(gateStage, problem)
	// These two are how every start of the sink begins.
	if problem != nil && !errors.Is(problem, gate.ErrNotSeen) && !errors.Is(problem, gate.ErrOpen) {
		o.warnings.warn("the gate does not work", problem)
	}
}

// cycleAfterOvertaking starts a cycle in each scheduler that has not seen the job at its new place.
func (o *observer) cycleAfterOvertaking(ctx context.Context) {
	overtaken := *o.overtaken.Load()
	isGated := o.env.Config.Gate.Enabled
	// With the gate, the cycle of the job's own arrival is usually waiting for this very alter.
	if isGated && retry.Sleep(ctx, cycleSpacing) != nil {
		return
	}
	for _, scheduler := range o.schedulers {
		passage := o.gateDir().Passage(scheduler.Name)
		hasSeen := isGated && passage.Time.After(overtaken)
		if !hasSeen {
			o.startCycle(ctx, scheduler.Name)
		}
	}
	if !isGated {
		_ = retry.Sleep(ctx, cycleSpacing) // the caller sees the end of ctx
	}
}

func (o *observer) startCycle(ctx context.Context, scheduler string) (ok bool) {
	if err := o.client.StartCycle(ctx, scheduler); err != nil {
		o.warnings.warn("cannot start a scheduling cycle; for any scheduler but the default one, that takes a PBS manager", err)
		return false
	}
	o.wakeUps.Inc()
	return true
}
