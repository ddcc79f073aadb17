package qalter

import (
	"context"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// When this many alters in a row fail in a way that concerns all jobs, Once gives up.
const enoughFailures = 3

// Once writes all that a view calls for. It stops when failures show that no job can be altered.
func Once(ctx context.Context, options Options, view *queueview.View) error {
	s, err := newSink(ctx, options)
	if err != nil {
		return err
	}
	defer s.close()
	s.readRules(ctx)
	s.update(view, policy.Change{Reset: true})

	var failure error
	failuresInARow := 0
	began := time.Now() // the plan's clock stands still, so that no job is tried twice
	for failuresInARow < enoughFailures {
		alter, due := s.plan.Next(began)
		if due == 0 {
			break
		}
		wait, err := s.writer.untilAllowed(alter.Urgent)
		if err != nil {
			return err
		}
		if wait > 0 {
			if err := retry.Sleep(ctx, wait); err != nil {
				return err
			}
			continue
		}
		result, err := s.write(ctx, alter)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case concernsAll(result):
			failure = err
			failuresInARow++
		default:
			failuresInARow = 0
		}
	}
	return failure
}

// readRules does for Once what the observer does for Run.
func (s *sink) readRules(ctx context.Context) {
	if s.writer.client == nil {
		return
	}
	settings, err := s.writer.client.Settings(ctx)
	if err != nil {
		s.warnings.warn(noSettings, err)
		return
	}
	s.plan.SetRules(settings.Rules())
}
