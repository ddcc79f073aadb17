package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/opensearch"
)

// A lease is a document that its holder rewrites each second. One that has not changed
// while we watched for leaseLife is a killed replay's. No clocks are compared.
const (
	leaseIndex    = "qstream_replays"
	leaseInterval = time.Second
	leaseLife     = 5 * time.Second
)

type lease struct {
	index        *opensearch.Client
	path, holder string
}

type leaseState struct {
	Found       bool
	SeqNo       int64                   `json:"_seq_no"`
	PrimaryTerm int64                   `json:"_primary_term"`
	Source      struct{ Holder string } `json:"_source"`
}

// withLease runs work unless another replay of the alias is running. Work's context ends if the lease is lost.
func withLease(ctx context.Context, client *opensearch.Client, alias string, work func(context.Context) error) error {
	host, _ := os.Hostname() // only for the message
	l := &lease{client, "/" + leaseIndex + "/_doc/" + alias, fmt.Sprintf("process %d on %s (%.8s)", os.Getpid(), host, rand.Text())}
	if err := l.acquire(ctx); err != nil {
		return err
	}
	held, lose := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { lose(l.keep(held)) })
	err := work(held)
	if errors.Is(err, context.Canceled) {
		err = context.Cause(held)
	}
	lose(nil)
	renewing.Wait()

	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	if state, _ := l.read(ctx); state.Source.Holder == l.holder {
		_ = client.Do(ctx, http.MethodDelete, l.path, nil, nil) // otherwise the next replay waits for leaseLife
	}
	return err
}

func (l *lease) acquire(ctx context.Context) error {
	definition := opensearch.Object{"settings": opensearch.Object{"number_of_shards": 1, "auto_expand_replicas": "0-1"}, "mappings": opensearch.Object{"dynamic": false}}
	if err := l.index.Do(ctx, http.MethodPut, "/"+leaseIndex, definition, nil); err != nil && !opensearch.IsExisting(err) {
		return err
	}
	first, err := l.read(ctx)
	state := first
	for began := time.Now(); err == nil && state.Found && state == first && time.Since(began) < leaseLife; {
		time.Sleep(leaseInterval / 4)
		state, err = l.read(ctx)
	}
	if err == nil && (!state.Found || state == first) {
		state, err = l.write(ctx, state)
	}
	if err == nil && state.Source.Holder != l.holder {
		err = fmt.Errorf("another replay of this cluster is running: %s; wait until it ends", state.Source.Holder)
	}
	return err
}

func (l *lease) keep(ctx context.Context) error {
	state, err := l.read(ctx)
	for err == nil && state.Source.Holder == l.holder {
		if err = retry.Sleep(ctx, leaseInterval); err == nil {
			state, err = l.write(ctx, state)
		}
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("another replay has taken over while this one stalled: %s", state.Source.Holder)
}

func (l *lease) read(ctx context.Context) (state leaseState, err error) {
	if err := l.index.Do(ctx, http.MethodGet, l.path, nil, &state); !opensearch.HasStatus(err, http.StatusNotFound) {
		return state, err
	}
	return leaseState{}, nil
}

// write takes the lease if it is still as it was, and returns how it is afterwards, whoever has it.
func (l *lease) write(ctx context.Context, was leaseState) (leaseState, error) {
	condition := "?op_type=create"
	if was.Found {
		condition = fmt.Sprintf("?if_seq_no=%d&if_primary_term=%d", was.SeqNo, was.PrimaryTerm)
	}
	if err := l.index.Do(ctx, http.MethodPut, l.path+condition, opensearch.Object{"holder": l.holder}, nil); err != nil && !opensearch.HasStatus(err, http.StatusConflict) {
		return leaseState{}, err
	}
	return l.read(ctx)
}
