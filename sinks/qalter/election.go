package qalter

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// election lets Kafka choose the writer: the member of a group that is given the source's partition.
// A sink without rights stays out of the group, so that the other host of a failover pair is chosen.
type election struct {
	bus    *kafka.Bus
	source job.Source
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

func newElection(bus *kafka.Bus, source job.Source, client *pbs.Client, log *slog.Logger, changed signal) *election {
	return &election{bus: bus, source: source, client: client, changed: changed, warnings: newWarnings(log)}
}

// run stands for election until ctx ends. The context of whileWriter ends when this sink is the writer no longer.
func (e *election) run(ctx context.Context, whileWriter func(context.Context)) error {
	if e.client == nil {
		e.set(true, nil) // a dry run competes with nobody
		return nil
	}
	for {
		// Any other failure of the check is one that the other host would meet too.
		unfit := e.client.CheckRights(ctx)
		if !errors.Is(unfit, pbs.ErrNoRights) {
			var err error
			unfit, err = e.stand(ctx, whileWriter)
			if err != nil {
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
func (e *election) stand(ctx context.Context, whileWriter func(context.Context)) (unfit, err error) {
	standing, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	e.mu.Lock()
	e.leave = leave
	e.mu.Unlock()
	e.set(false, nil)

	serve := func(ctx context.Context, claim *kafka.Claim) error {
		if claim.Partition == e.bus.Partition(e.source.Cluster) {
			e.set(true, nil)
			whileWriter(ctx)
			e.set(false, nil)
		}
		return nil
	}
	err = e.bus.JoinGroup(standing, kafka.Writers(e.source), kafka.Queue, serve)
	switch {
	case ctx.Err() != nil: // a stop is no failure, even one that comes while the sink gives way
		return nil, ctx.Err()
	case standing.Err() != nil:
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
