package qalter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

const noSettings = "cannot read the server's queues and limits, so jobs that cannot start may cost their users a turn"

// observer has the dealings with PBS that are not alters. It runs beside the loop, so that none of them delays one.
type observer struct {
	policy  policy.Settings
	isGated bool
	gateDir gate.Dir
	// client is nil in a dry run, and the observer then never runs.
	client   *pbs.Client
	changed  signal
	warnings *warnings
	health   *health.Registry
	metrics  gateMetrics

	// From the loop.
	wantsTopJobs atomic.Bool
	wantsCycle   signal
	overtaken    atomic.Pointer[time.Time]
	lastStart    atomic.Pointer[time.Time]
	keeperFault  fault
	// To the loop, which empties the first two.
	rules   atomic.Pointer[limits.Rules]
	topJobs atomic.Pointer[[]string]
	// formulaFault is nil while the schedulers sort by what the sink writes.
	formulaFault fault

	// schedulers are those in use at the last poll.
	schedulers []pbs.Scheduler
	// awaitsCycle says that the last poll asked for a cycle, to see whether it passes the gate.
	awaitsCycle bool
}

func newObserver(options Options, client *pbs.Client, changed signal) *observer {
	return &observer{
		policy:     options.Policy,
		isGated:    options.Gate.Enabled,
		gateDir:    gate.Dir(options.Gate.Dir),
		client:     client,
		changed:    changed,
		warnings:   newWarnings(options.Log),
		health:     options.Health,
		metrics:    newGateMetrics(options.Metrics),
		wantsCycle: newSignal(),
		schedulers: []pbs.Scheduler{{Name: pbs.DefaultScheduler, Enabled: true}},
	}
}

func (o *observer) run(ctx context.Context) {
	var monitor *gate.Monitor
	if o.isGated {
		monitor = gate.NewMonitor(o.gateDir)
		o.health.Set(gateStage, gate.ErrNotSeen)
		defer o.health.Set(gateStage, nil) // it is the next writer's concern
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
	var problem error
	for _, scheduler := range o.schedulers {
		err := policy.CheckFormula(o.policy, scheduler.Formula)
		if errors.Is(err, policy.ErrIgnored) || errors.Is(err, policy.ErrReversed) {
			problem = fmt.Errorf("scheduler %s: %w; run qstream setup --priority", scheduler.Name, err)
			o.warnings.warn("the scheduler does not follow the priorities", problem)
		}
	}
	o.formulaFault.set(problem)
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
