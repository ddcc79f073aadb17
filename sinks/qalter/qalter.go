// Package qalter keeps the priorities of a PBS server's waiting jobs in step
// with the queue topic. It writes only differences, the most urgent first, and
// only while the topic shows the present.
package qalter

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/stage"
)

const (
	stageName = "qalter"
	// With no news, the sink looks at the clock this often.
	idleInterval = 250 * time.Millisecond
)

var errStale = errors.New("the queue topic does not show the present, so nothing is altered; check produce and process")

// signal wakes one goroutine. Signals that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Run writes priorities until ctx ends. Of several copies for one source, one writes at a time.
func Run(ctx context.Context, env stage.Env) error {
	group, ctx := errgroup.WithContext(ctx)
	s, err := newSink(ctx, env)
	if err != nil {
		return err
	}
	defer s.close()

	news := newSignal()
	var pending policy.Change
	follower := queueview.Follower{Only: new(env.Source()), Changed: func(_ *queueview.View, change policy.Change) {
		pending.Add(change)
		news.send()
	}}
	s.observer = newObserver(env, s.writer.client, news)
	s.election = newElection(env, s.writer.client, news)
	group.Go(func() error { return follower.Run(ctx, env.Bus) })
	group.Go(func() error { return s.election.run(ctx, s.observer.run) })
	group.Go(func() error {
		for {
			s.takeObservations()
			follower.Read(func(view *queueview.View) {
				s.update(view, pending)
				pending = policy.Change{}
			})
			wait := s.act(ctx)
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-news:
			case <-time.After(wait):
			}
		}
	})
	return group.Wait()
}

// Once writes all that a view calls for. It stops when failures show that no job can be altered.
func Once(ctx context.Context, env stage.Env, view *queueview.View) error {
	s, err := newSink(ctx, env)
	if err != nil {
		return err
	}
	defer s.close()
	if client := s.writer.client; client != nil {
		if settings, err := client.Settings(ctx); err != nil {
			s.warnings.warn(noSettings, err)
		} else {
			s.plan.SetRules(settings.Rules())
		}
	}
	s.update(view, policy.Change{Reset: true})

	const enoughFailures = 3
	var failure error
	began := time.Now() // the plan's clock stands still, so that no job is tried twice
	for inARow := 0; inARow < enoughFailures; {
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
		if concernsAll(result) {
			failure = err
			inARow++
		} else {
			inARow = 0
		}
	}
	return failure
}

func concernsAll(result pbs.Result) bool {
	return result == pbs.NotAllowed || result == pbs.NoResource || result == pbs.Unreachable
}
