package qalter

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qstream-hpc/qstream/internal/gate"
	"github.com/qstream-hpc/qstream/internal/ladder"
	"github.com/qstream-hpc/qstream/internal/owners"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/retry"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/sinks/qalter/internal/plan"
)

const (
	reviewInterval = 15 * time.Second
	// A fault that only an administrator can mend is tried again this seldom.
	setupPause = 5 * time.Second
	// Each kind of trouble costs one line of log in this time.
	reminder = 5 * time.Minute
)

// sink is one turn of the loop that writes: what is due, whether it may be written now, and what the answer means.
type sink struct {
	env    stage.Env
	plan   *plan.Plan
	writer *writer
	// keeper is nil without the gate.
	keeper *gate.Keeper

	progress wire.Progress
	reviewed time.Time
	// After a failure that concerns all jobs, nothing is tried until paused.
	failure error
	paused  time.Time
	backoff backoff.BackOff
	warned  map[string]time.Time

	alters       *prometheus.CounterVec
	due, current prometheus.Gauge
}

func newSink(ctx context.Context, env stage.Env) (*sink, error) {
	cfg := env.Config
	if _, err := ladder.Formula(cfg); err != nil {
		return nil, err
	}
	policy, err := owners.New(cfg, env.Log)
	if err != nil {
		return nil, err
	}
	var ownerOf func(*wire.Job) int
	if policy != nil {
		ownerOf = func(job *wire.Job) int { return policy.Priority(ctx, job) }
	}
	writer, err := newWriter(env)
	if err != nil {
		return nil, err
	}
	metrics := promauto.With(env.Metrics)
	s := &sink{
		env: env, writer: writer, backoff: retry.Backoff(), warned: map[string]time.Time{},
		alters:  metrics.NewCounterVec(prometheus.CounterOpts{Name: "qstream_qalter_alters_total", Help: "Alters, by their result."}, []string{"result"}),
		due:     metrics.NewGauge(prometheus.GaugeOpts{Name: "qstream_qalter_due_alters", Help: "Waiting jobs whose values have yet to be written."}),
		current: metrics.NewGauge(prometheus.GaugeOpts{Name: "qstream_qalter_current_timestamp_seconds", Help: "The time of the state that the sink acts on."}),
	}
	depth := cfg.Priority.Depth
	if writer.session != nil {
		depth = max(depth, plan.ExactRungs) // an alter then takes a millisecond, and no port
	}
	s.plan = plan.New(cfg, depth, s.accepts, ownerOf)
	if cfg.Gate.Enabled && writer.session != nil {
		s.keeper, err = gate.NewKeeper(env, writer.client, writer.session)
	}
	return s, err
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
		s.warn("a job is left unranked", err)
	}
	return err == nil
}

func (s *sink) update(view *queueview.View, change queueview.Change) {
	s.plan.Update(view, change)
	s.progress = view.Progress
	s.current.Set(float64(max(view.Current.UnixMilli(), 0)) / 1000)
}

func (s *sink) standBy(reason error) {
	s.env.Health.Set(stageName, reason)
	if s.keeper != nil {
		s.keeper.Open()
	}
}

// step makes at most one alter, and says how long there is nothing more to do unless news comes.
func (s *sink) step(ctx context.Context) (wait time.Duration) {
	now := time.Now()
	if now.Before(s.paused) {
		s.standBy(s.failure)
		return s.paused.Sub(now)
	}
	if now.Sub(s.reviewed) > reviewInterval {
		s.plan.Review()
		s.reviewed = now
	}
	alter, due := s.plan.Next(now)
	s.due.Set(float64(due))
	if due == 0 && !s.plan.IsResting() {
		s.failure = nil
	}
	s.env.Health.Set(stageName, s.failure)

	wait = time.Second
	if s.keeper != nil && (due == 0 || !alter.Urgent) {
		wait = s.keeper.Acknowledge(ctx, s.progress.Position, s.plan.Contested())
	}
	if due == 0 {
		return wait
	}
	// Waiting here, and not inside the call, lets newer and more urgent alters go first.
	untilAllowed, err := s.writer.untilAllowed(alter.Urgent)
	switch {
	case err != nil:
		s.pause(err, setupPause)
	case untilAllowed > 0:
		return min(wait, untilAllowed)
	default:
		s.react(s.write(ctx, alter))
	}
	return 0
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
	if s.keeper != nil && alter.Urgent {
		s.keeper.NoteAlter()
	}
	switch result {
	case pbs.NotAllowed:
		err = fmt.Errorf("%w; run as root, or make this user a PBS operator", err)
	case pbs.NoResource:
		err = fmt.Errorf("%w; create the resource with qstream setup --priority --apply", err)
	case pbs.Refused:
		s.warn("PBS will not alter a job, so it keeps its value", fmt.Errorf("%s: %w", alter.ID, err))
	default:
	}
	return result, err
}

func (s *sink) react(result pbs.Result, err error) {
	switch {
	case result == pbs.Unreachable:
		s.pause(err, s.backoff.NextBackOff())
	case concernsAll(result):
		// The first failure may be that one job's, so the next job is tried at once.
		if s.failure == nil {
			s.failure = err
		} else {
			s.pause(err, setupPause)
		}
	case s.failure != nil:
		if !s.paused.IsZero() {
			s.env.Log.Info("altering jobs works again")
		}
		s.failure, s.paused = nil, time.Time{}
		s.backoff.Reset()
	}
}

func (s *sink) pause(failure error, length time.Duration) {
	s.failure, s.paused = failure, time.Now().Add(length)
	s.warn("cannot alter jobs; retrying until it works", failure)
}

func (s *sink) warn(message string, cause error) {
	if time.Since(s.warned[message]) > reminder && cause != context.Canceled { //nolint:errorlint // write returns it bare
		s.warned[message] = time.Now()
		s.env.Log.Warn(message, "error", cause)
	}
}
