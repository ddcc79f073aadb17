package queueview

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// A large copy takes a while to arrive, and asking again meanwhile would only bring another.
const resendInterval = 2 * time.Second

// Follower keeps views up to date. Its zero value follows every source.
type Follower struct {
	// Only limits it to one source.
	Only *job.Source
	// Changed, if set, is called whenever a view is whole again, at least each second while the pipeline
	// runs. It must be quick: it holds the lock that Read takes.
	Changed func(*View, policy.Change)

	mu       sync.Mutex
	replicas map[job.Source]*replica
	parts    map[job.Source][]*wire.QueueUpdate
}

// Read shows each view to visit. The view must not be kept, but its jobs may.
func (f *Follower) Read(visit func(*View)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.replicas {
		if r.view != nil {
			visit(r.view)
		}
	}
}

// Run follows the queue topic from its present end until ctx ends.
func (f *Follower) Run(ctx context.Context, b *kafka.Bus) error {
	f.mu.Lock()
	f.replicas, f.parts = map[job.Source]*replica{}, map[job.Source][]*wire.QueueUpdate{}
	f.mu.Unlock()

	ends := map[int32]kgo.Offset{}
	for partition := range b.Partitions {
		if f.Only == nil || partition == b.Partition(f.Only.Cluster) {
			_, end, err := b.Span(ctx, kafka.Queue, partition)
			if err != nil {
				return err
			}
			ends[partition] = kgo.NewOffset().At(end)
		}
	}
	client, err := b.Client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{b.Name(kafka.Queue): ends}))
	if err != nil {
		return err
	}
	defer client.Close()

	var requests []wire.Notice
	if f.Only != nil {
		requests = append(requests, wire.Notice{Source: *f.Only, Resend: true})
	}
	for {
		if err := b.Notify(ctx, client, requests...); err != nil {
			return err
		}
		records, err := b.Poll(ctx, client, 100)
		if err != nil {
			return err
		}
		if requests, err = f.receive(records); err != nil {
			return fmt.Errorf("reading %s: %w", b.Name(kafka.Queue), err)
		}
	}
}

func (f *Follower) receive(records []*kgo.Record) (requests []wire.Notice, err error) {
	for _, record := range records {
		if f.Only != nil && kafka.SourceOf(record) != *f.Only {
			continue
		}
		update, err := wire.Decode[wire.QueueUpdate](record.Value)
		if errors.As(err, &wire.NewerFormatError{}) {
			return nil, err
		} else if err != nil {
			continue // if it was ours, the gap in serial numbers brings a new copy
		}
		// The parts of a change are applied together, so that Read never sees half of one.
		parts := f.parts[update.Source]
		if len(parts) > 0 && (parts[0].Epoch != update.Epoch || parts[len(parts)-1].Serial+1 != update.Serial) {
			parts = nil
		}
		f.parts[update.Source] = append(parts, &update)
		if !update.More && f.apply(update.Source) {
			requests = append(requests, wire.Notice{Source: update.Source, Resend: true})
		}
	}
	return requests, nil
}

func (f *Follower) apply(source job.Source) (ask bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.replicas[source]
	if r == nil {
		r = &replica{}
		f.replicas[source] = r
	}
	var whole, resend bool
	for _, part := range f.parts[source] {
		whole, resend = r.apply(part)
	}
	delete(f.parts, source)

	if whole && f.Changed != nil {
		f.Changed(r.view, r.change)
	}
	r.change = policy.Change{}
	if resend && time.Since(r.asked) > resendInterval {
		r.asked = time.Now()
		return true
	}
	return false
}

// Await returns a source's view once it shows the log as it was at some time, or later.
func Await(ctx context.Context, b *kafka.Bus, source job.Source, since time.Time) (*View, error) {
	following, stop := context.WithCancel(ctx)
	defer stop()
	var found *View
	follower := Follower{Only: &source, Changed: func(view *View, _ policy.Change) {
		if !view.Current.Before(since) {
			found = view
			stop()
		}
	}}
	if err := follower.Run(following, b); found == nil {
		return nil, err
	}
	return found, nil
}
