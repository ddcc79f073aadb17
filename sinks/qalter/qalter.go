// Package qalter keeps the priorities of a PBS server's waiting jobs in step
// with the queue topic. It writes only differences, the most urgent first, and
// only while the topic shows the present.
package qalter

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/retry"
	"github.com/qstream-hpc/qstream/internal/stage"
)

const stageName = "qalter"

var errStale = errors.New("the queue topic does not show the present, so nothing is altered; check produce and process")

// Run writes priorities until ctx ends. Of several copies for one source, one writes at a time.
func Run(ctx context.Context, env stage.Env) error {
	group, ctx := errgroup.WithContext(ctx)
	s, err := newSink(ctx, env)
	if err != nil {
		return err
	}
	defer s.close()

	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	var pending queueview.Change
	follower := queueview.Follower{Only: new(env.Source()), Changed: func(_ *queueview.View, change queueview.Change) {
		pending.Add(change)
		wake()
	}}
	var elected atomic.Bool
	group.Go(func() error { return follower.Run(ctx, env.Bus) })
	group.Go(func() error { return elect(ctx, env, func(is bool) { elected.Store(is); wake() }) })
	group.Go(func() error {
		for {
			follower.Read(func(view *queueview.View) {
				s.update(view, pending)
				pending = queueview.Change{}
			})
			wait := time.Second
			switch {
			case !elected.Load():
				s.standBy(nil)
			case !s.progress.IsCurrent(time.Now()):
				s.standBy(errStale)
			default:
				wait = s.step(ctx)
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changed:
			case <-time.After(wait):
			}
		}
	})
	return group.Wait()
}

// elect lets Kafka choose the writer: the member of a group that is given the source's partition.
func elect(ctx context.Context, env stage.Env, set func(elected bool)) error {
	if env.Config.Priority.DryRun {
		set(true)
		return nil
	}
	return env.Bus.Share(ctx, bus.Writers(env.Source()), bus.Queue, func(ctx context.Context, claim *bus.Claim) error {
		if claim.Partition == env.Bus.Partition(env.Config.Cluster) {
			set(true)
			<-ctx.Done()
			set(false)
		}
		return nil
	})
}

// Once writes all that a view calls for. It stops when failures show that no job can be altered.
func Once(ctx context.Context, env stage.Env, view *queueview.View) error {
	s, err := newSink(ctx, env)
	if err != nil {
		return err
	}
	defer s.close()
	s.update(view, queueview.Change{Reset: true})
	var failure error
	for began, inARow := time.Now(), 0; ; {
		alter, due := s.plan.Next(began) // no rest ends
		if due == 0 || inARow == 3 {
			return failure
		}
		wait, err := s.writer.untilAllowed(alter.Urgent)
		if err != nil {
			return err
		}
		if wait > 0 {
			if err := retry.Sleep(ctx, wait); err != nil {
				return err
			}
		} else if result, err := s.write(ctx, alter); concernsAll(result) {
			failure, inARow = err, inARow+1
		} else {
			inARow = 0
		}
	}
}

func concernsAll(result pbs.Result) bool {
	return result == pbs.NotAllowed || result == pbs.NoResource || result == pbs.Unreachable
}
