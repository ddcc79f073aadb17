package qalter

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/nodeclass/owners"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/sinks/qalter/internal/plan"
)

// Over one connection an alter costs no port, so more of a user's first jobs are urgent. But a cycle
// waits for those at the gate, and the longer it does, the likelier another job ends under it.
const sessionDepth = 4

// sink is what Run and Once share: a plan, and the means to carry it out. It belongs to one goroutine.
type sink struct {
	plan    *plan.Plan
	roster  func() *policy.Roster
	sharing *policy.Sharing
	writer  *writer
	// keeper is nil without the gate, and in a dry run.
	keeper *gate.Keeper
	// server is the one whose jobs are ranked. It is empty in a dry run, whose log may be any cluster's.
	server string

	log      *slog.Logger
	warnings *warnings
	metrics  sinkMetrics
}

func newSink(ctx context.Context, options Options) (*sink, error) {
	priority := options.Policy.Priority
	if _, err := policy.Formula(options.Policy); err != nil {
		return nil, config.Invalid("%w", err)
	}
	ownerPolicy, err := owners.New(options.Nodes, options.Policy.Owners, options.Log)
	if err != nil {
		return nil, err
	}
	s := &sink{roster: options.Roster, log: options.Log, warnings: newWarnings(options.Log)}
	s.sharing = policy.NewSharing(priority, nil, policy.Overspent{})
	s.writer, err = newWriter(priority, options.PBS, options.Stdout)
	if err != nil {
		return nil, err
	}
	if !priority.DryRun {
		s.server = options.Server
	}
	if options.Gate.Enabled && !priority.DryRun {
		s.keeper, err = gate.NewKeeper(gate.Dir(options.Gate.Dir))
		if err != nil {
			return nil, err
		}
	}
	s.metrics = newSinkMetrics(options.Metrics)

	planOptions := plan.Options{Policy: options.Policy, Depth: priority.Depth, Accepts: s.accepts}
	if s.writer.session != nil {
		planOptions.Depth = max(priority.Depth, sessionDepth)
	}
	if ownerPolicy != nil {
		planOptions.OwnerOf = func(j *job.Live) int { return ownerPolicy.Priority(ctx, j) }
	}
	if ownerPolicy != nil && s.keeper != nil {
		planOptions.MayUse = func(j *job.Live, class string) bool { return ownerPolicy.MayUse(ctx, j, class) }
	}
	s.plan = plan.New(planOptions)
	return s, nil
}

func (s *sink) close() {
	s.openGate()
	s.writer.close()
}

func (s *sink) openGate() {
	if s.keeper != nil {
		s.keeper.Open()
	}
}

func (s *sink) accepts(id string) bool {
	err := pbs.CheckID(id, s.server)
	if err != nil {
		s.warnings.warn("a job is left unranked", err)
	}
	return err == nil
}

func (s *sink) update(view *queueview.View, change policy.Change) {
	progress := plan.Progress{Current: view.Current, Snapshot: view.Snapshot, Starts: view.Starts}
	s.sharing = s.sharing.With(s.roster(), view.Overspent)
	s.plan.SetSharing(s.sharing)
	if err := s.sharing.Check(); err != nil {
		s.warnings.warn("budgets have no effect on priorities", err)
	}
	if change.Reset {
		if err := s.sharing.CheckMeasure(&view.Queue); err != nil {
			s.warnings.warn("all jobs have the same rung", err)
		}
	}
	s.plan.Update(&view.Queue, change, progress)
	s.metrics.setCurrent(view.Current)
}

// write makes an alter, and tells the plan what came of it unless ctx has ended. An error comes with its remedy.
func (s *sink) write(ctx context.Context, alter plan.Alter) (pbs.Result, error) {
	err := s.writer.alter(ctx, alter)
	result := pbs.ResultOf(err)
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	s.plan.Done(alter, planResult(result), time.Now())
	s.metrics.alters.WithLabelValues(string(result)).Inc()
	s.log.Debug("alter", "job", alter.ID, "settings", alter.Settings, "result", result)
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

// planResult says what PBS's answer means for the job.
func planResult(result pbs.Result) plan.Result {
	switch result {
	case pbs.Altered:
		return plan.Written
	case pbs.Started:
		return plan.Started
	case pbs.NotAllowed, pbs.NoResource:
		return plan.Misconfigured
	case pbs.Unreachable:
		return plan.Unreachable
	default:
		return plan.Unalterable
	}
}

// concernsAll reports whether an alter of any other job would most likely have failed too.
func concernsAll(result pbs.Result) bool {
	return result == pbs.NotAllowed || result == pbs.NoResource || result == pbs.Unreachable
}
