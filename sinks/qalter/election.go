package qalter

import (
	"context"
	"errors"
	"sync"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/stage"
)

// election lets Kafka choose the writer: the member of a group that is given the source's partition.
// A sink without rights stays out of the group, so that the other host of a failover pair is chosen.
type election struct {
	env stage.Env
	// client is nil in a dry run.
	client   *pbs.Client
	changed  signal
	warnings *warnings

	mu      sync.Mutex
	elected bool
	// unfit says why this sink stays out of the group. leave takes it out.
	unfit error
	leave context.CancelCauseFunc
}

func newElection(env stage.Env, client *pbs.Client, changed signal) *election {
	return &election{env: env, client: client, changed: changed, warnings: newWarnings(env.Log)}
}

// run stands for election until ctx ends. It calls inOffice for as long as this sink is the writer.
func (e *election) run(ctx context.Context, inOffice func(context.Context)) error {
	if e.client == nil {
		e.set(true, nil)
		return nil
	}
	for {
		// Any other failure of the check is one that the other host would meet too.
		unfit := e.client.CheckRights(ctx)
		if !errors.Is(unfit, pbs.ErrNoRights) {
			var err error
			if unfit, err = e.stand(ctx, inOffice); err != nil {
				return err
			}
		}
		e.set(false, unfit)
		e.warnings.warn("this sink may not alter jobs, and gives way to any other until it may", unfit)
		if err := retry.Sleep(ctx, e.client.PollInterval()); err != nil {
			return err
		}
	}
}

// stand joins the group, and returns the reason for which the sink has given way.
func (e *election) stand(ctx context.Context, inOffice func(context.Context)) (unfit, err error) {
	standing, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	e.mu.Lock()
	e.leave = leave
	e.mu.Unlock()
	e.set(false, nil)

	b := e.env.Bus
	err = b.Share(standing, kafka.Writers(e.env.Source()), kafka.Queue, func(ctx context.Context, claim *kafka.Claim) error {
		if claim.Partition == b.Partition(e.env.Config.Cluster) {
			e.set(true, nil)
			inOffice(ctx)
			e.set(false, nil)
		}
		return nil
	})
	if ctx.Err() == nil && standing.Err() != nil {
		return context.Cause(standing), nil
	}
	return nil, err
}

// giveWay ends this sink's term.
func (e *election) giveWay(reason error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.leave(reason)
}

func (e *election) set(elected bool, unfit error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.elected = elected
	e.unfit = unfit
	e.changed.send()
}

func (e *election) state() (elected bool, unfit error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.elected, e.unfit
}
