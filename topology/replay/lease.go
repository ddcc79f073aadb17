package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/opensearch"
)

// lease keeps two replays of one alias apart, since each deletes the unfinished indices that it finds.
//
// It is a document that its holder rewrites each interval. One that has not changed while we watched it
// for timeout is a killed replay's. No clocks are compared, so the hosts need not agree on the time.
type lease struct {
	client            *opensearch.Client
	alias, holder     string
	interval, timeout time.Duration
}

func newLease(client *opensearch.Client, alias string) *lease {
	host, _ := os.Hostname() // only for the message
	return &lease{
		client:   client,
		alias:    alias,
		holder:   fmt.Sprintf("process %d on %s (%.8s)", os.Getpid(), host, rand.Text()),
		interval: time.Second,
		timeout:  5 * time.Second,
	}
}

// hold runs work unless another replay of the alias is running. Work's context ends if the lease is lost.
func (l *lease) hold(ctx context.Context, work func(context.Context) error) error {
	taken, err := l.acquire(ctx)
	if err != nil {
		return err
	}
	defer l.release(ctx)

	held, lose := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { lose(l.renew(held, taken)) })
	defer renewing.Wait()
	defer lose(nil)

	err = work(held)
	leaseLost := held.Err() != nil && ctx.Err() == nil
	if leaseLost && errors.Is(err, context.Canceled) {
		return context.Cause(held)
	}
	return err
}

func (l *lease) acquire(ctx context.Context) (opensearch.Lease, error) {
	if err := l.client.PrepareLeases(ctx); err != nil {
		return opensearch.Lease{}, err
	}
	current, abandoned, err := l.watch(ctx)
	if err != nil {
		return opensearch.Lease{}, err
	}
	if current.IsFree() || abandoned {
		current, err = l.client.TakeLease(ctx, l.alias, l.holder, current)
		if err != nil {
			return opensearch.Lease{}, err
		}
	}
	if current.Holder != l.holder {
		return current, fmt.Errorf("another replay of this cluster is running: %s; wait until it ends", current.Holder)
	}
	return current, nil
}

// watch returns the lease as soon as it is free or has changed. If neither happens in time, it was abandoned.
func (l *lease) watch(ctx context.Context) (current opensearch.Lease, abandoned bool, err error) {
	first, err := l.client.ReadLease(ctx, l.alias)
	if err != nil || first.IsFree() {
		return first, false, err
	}
	deadline := time.Now().Add(l.timeout)
	for time.Now().Before(deadline) {
		if err := retry.Sleep(ctx, l.interval/4); err != nil {
			return first, false, err
		}
		current, err = l.client.ReadLease(ctx, l.alias)
		if err != nil || current != first {
			return current, false, err
		}
	}
	return first, true, nil
}

// renew keeps the lease, and returns why it no longer can.
func (l *lease) renew(ctx context.Context, current opensearch.Lease) (err error) {
	for current.Holder == l.holder {
		if err := retry.Sleep(ctx, l.interval); err != nil {
			return err
		}
		current, err = l.client.TakeLease(ctx, l.alias, l.holder, current)
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("another replay has taken over while this one stalled: %s", current.Holder)
}

func (l *lease) release(ctx context.Context) {
	ctx, cancel := forTidying(ctx)
	defer cancel()
	_ = l.client.ReleaseLease(ctx, l.alias, l.holder) // then the next replay waits for the timeout, and no more
}
