package qalter

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/nodeclass/owners"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/sinks/qalter/internal/plan"
)

const (
	reviewInterval = 15 * time.Second
	// A fault that only an administrator can mend is tried again this seldom.
	setupPause = 5 * time.Second
	// When this many jobs in a row are refused, the cause is not in the jobs.
	tooManyRefusals = 10
	// Over one connection an alter costs no port, so more of a user's first jobs are urgent. But a cycle
	// waits for those at the gate, and the longer it does, the likelier another job ends under it.
	sessionDepth = 4
)

// sink is one turn of the loop that writes: what is due, whether it may be written now, and what the answer means.
type sink struct {
	env    stage.Env
	plan   *plan.Plan
	writer *writer
	// keeper is nil without the gate. observer and election are nil in Once.
	keeper   *gate.Keeper
	observer *observer
	election *election

	progress wire.Progress
	// isActive is unset until the first step, and whenever the sink stands by.
	isActive bool
	reviewed time.Time
	// needsCycle is set from when a job overtakes others until the urgent alters have been written.
	needsCycle bool
	budget     budgetMeter

	// After a failure that concerns all jobs, nothing is tried until paused.
	failure  error
	paused   time.Time
	backoff  backoff.BackOff
	refusals int
	warnings *warnings

	alters       *prometheus.CounterVec
	due, current prometheus.Gauge
}

func newSink(ctx context.Context, env stage.Env) (*sink, error) {
	cfg := env.Config
	if _, err := policy.Formula(cfg.Policy()); err != nil {
		return nil, config.Invalid("%w", err)
	}
	policy, err := owners.New(cfg, env.Log)
	if err != nil {
		return nil, err
	}
	var ownerOf func(*job.Live) int
	if policy != nil {
		ownerOf = func(j *job.Live) int { return policy.Priority(ctx, j) }
	}
	writer, err := newWriter(env)
	if err != nil {
		return nil, err
	}
	s := &sink{env: env, writer: writer, backoff: retry.Backoff(), warnings: newWarnings(env.Log)}
	s.registerMetrics()
	depth := cfg.Priority.Depth
	if writer.session != nil {
		depth = max(depth, sessionDepth)
	}
	s.plan = plan.New(cfg, depth, s.accepts, ownerOf)
	if cfg.Gate.Enabled && !cfg.Priority.DryRun {
		s.keeper, err = gate.NewKeeper(gate.Dir(cfg.Gate.Dir))
	}
	return s, err
}

func (s *sink) registerMetrics() {
	metrics := promauto.With(s.env.Metrics)
	s.alters = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "qstream_qalter_alters_total", Help: "Alters, by their result.",
	}, []string{"result"})
	s.due = metrics.NewGauge(prometheus.GaugeOpts{
		Name: "qstream_qalter_due_alters", Help: "Waiting jobs whose values have yet to be written.",
	})
	s.current = metrics.NewGauge(prometheus.GaugeOpts{
		Name: "qstream_qalter_current_timestamp_seconds", Help: "The time of the state that the sink acts on.",
	})
}

func (s *sink) close() {
	if s.keeper != nil {
		s.keeper.Open()
	}
	s.writer.close()
}

func (s *sink) accepts(id string) bool {
	server := s.env.Config.PBS.Server
	if s.env.Config.Priority.DryRun {
		server = "" // the log may be any cluster's
	}
	err := pbs.CheckID(id, server)
	if err != nil {
		s.warnings.warn("a job is left unranked", err)
	}
	return err == nil
}

func (s *sink) takeObservations() {
	if rules := s.observer.rules.Swap(nil); rules != nil {
		s.plan.SetRules(rules)
	}
	if topJobs := s.observer.topJobs.Swap(nil); topJobs != nil {
		s.plan.JudgeTurns(*topJobs, time.Now())
	}
}

func (s *sink) update(view *queueview.View, change policy.Change) {
	s.plan.Update(view, change)
	if view.Starts != s.progress.Starts && s.observer != nil {
		s.observer.lastStart.Store(new(time.Now()))
	}
	s.progress = view.Progress
	s.current.Set(float64(max(view.Current.UnixMilli(), 0)) / 1000)
}

// act does the next thing, if this sink may, and says how long there is nothing more to do unless news comes.
func (s *sink) act(ctx context.Context) (wait time.Duration) {
	now := time.Now()
	elected, unfit := s.election.state()
	switch {
	case !elected:
		s.standBy(unfit)
	case !s.progress.IsCurrent(now):
		s.standBy(errStale)
	case now.Before(s.paused):
		s.standBy(s.failure)
		return s.paused.Sub(now)
	default:
		return s.step(ctx, now)
	}
	return idleInterval
}

func (s *sink) standBy(reason error) {
	s.isActive = false
	s.env.Health.Set(stageName, reason)
	s.budget = budgetMeter{}
	if s.keeper != nil {
		s.keeper.Open()
	}
}

// step makes at most one alter.
func (s *sink) step(ctx context.Context, now time.Time) (wait time.Duration) {
	if !s.isActive {
		s.plan.ForgetEnds()
		s.isActive = true
	}
	if now.Sub(s.reviewed) > reviewInterval {
		s.plan.Review()
		s.reviewed = now
	}
	alter, due := s.plan.Next(now)
	s.report(due)
	isUrgent := due > 0 && alter.Urgent
	s.tellGate(isUrgent)
	if s.needsCycle && !isUrgent {
		s.observer.askForCycle(now)
		s.needsCycle = false
	}
	if due == 0 {
		s.meterBudget(false, now)
		return idleInterval
	}

	// Waiting here, and not inside the call, lets newer and more urgent alters go first.
	untilAllowed, err := s.writer.untilAllowed(alter.Urgent)
	if err != nil {
		s.pause(err, setupPause)
		return 0
	}
	s.meterBudget(isUrgent && untilAllowed > 0, now)
	if untilAllowed > 0 {
		return min(idleInterval, untilAllowed)
	}
	overtakes := s.plan.Overtakes(alter)
	result, err := s.write(ctx, alter)
	s.needsCycle = s.needsCycle || overtakes && result == pbs.Altered
	s.react(result, err)
	return 0
}

func (s *sink) report(due int) {
	s.due.Set(float64(due))
	if due == 0 && !s.plan.IsResting() {
		s.failure = nil
	}
	problem := s.failure
	if fault := s.observer.formulaFault.Load(); fault != nil && problem == nil {
		problem = *fault
	}
	s.env.Health.Set(stageName, problem)
	s.observer.wantsTopJobs.Store(s.plan.IsTurnInDoubt())
}

func (s *sink) tellGate(hasUrgentAlters bool) {
	if s.keeper == nil {
		return
	}
	tell := s.keeper.Acknowledge
	if hasUrgentAlters {
		tell = s.keeper.Renew
	}
	if err := tell(s.progress); err != nil {
		s.observer.keeperFault.Store(&err)
	} else {
		s.observer.keeperFault.Store(nil)
	}
}

func (s *sink) meterBudget(waiting bool, now time.Time) {
	if s.budget.note(waiting, now) {
		s.complain(pbs.BudgetShort)
	}
}

// complain puts a lasting trouble in the log, and leaves it for doctor.
func (s *sink) complain(trouble pbs.Trouble) {
	s.warnings.advise(trouble)
	if err := s.writer.client.Note(trouble); err != nil {
		s.warnings.warn("doctor will not learn of the sink's trouble", err)
	}
}

func (s *sink) write(ctx context.Context, alter plan.Alter) (pbs.Result, error) {
	err := s.writer.alter(ctx, alter)
	result := pbs.ResultOf(err)
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	s.plan.Done(alter, result, time.Now())
	s.alters.WithLabelValues(string(result)).Inc()
	s.env.Log.Debug("alter", "job", alter.ID, "settings", alter.Settings, "result", result)
	switch result {
	case pbs.NotAllowed:
		err = fmt.Errorf("%w; run as root on the server's host, or make this user a PBS operator", err)
	case pbs.NoResource:
		err = fmt.Errorf("%w; create the resource with qstream setup --priority --apply", err)
	case pbs.Refused:
		s.warnings.warn("PBS will not alter a job, so it keeps its value", fmt.Errorf("%s: %w", alter.ID, err))
	default:
	}
	return result, err
}

func (s *sink) react(result pbs.Result, err error) {
	switch {
	case result == pbs.Unreachable:
		s.pause(err, s.backoff.NextBackOff())
	case concernsAll(result) && s.failure == nil:
		s.failure = err // it may be that one job's, so the next is tried at once
	case concernsAll(result):
		s.pause(err, setupPause)
		if result == pbs.NotAllowed {
			s.election.giveWay(err)
		}
	case result == pbs.Refused:
		s.noteRefusal(err)
	default:
		s.resume()
	}
}

func (s *sink) noteRefusal(err error) {
	s.refusals++
	if s.refusals >= tooManyRefusals {
		s.failure = fmt.Errorf("%s (%w); %s", pbs.AllRefused.Finding, err, pbs.AllRefused.Remedy)
		s.complain(pbs.AllRefused)
	}
}

func (s *sink) resume() {
	if !s.paused.IsZero() {
		s.env.Log.Info("altering jobs works again")
	}
	s.failure = nil
	s.paused = time.Time{}
	s.refusals = 0
	s.backoff.Reset()
}

func (s *sink) pause(failure error, length time.Duration) {
	s.failure = failure
	s.paused = time.Now().Add(length)
	s.warnings.warn("cannot alter jobs; retrying until it works", failure)
}
