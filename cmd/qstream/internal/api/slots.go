package api

import "context"

// slots admit as many requests at a time as the channel holds.
type slots chan struct{}

// do waits for a free slot, unless ctx ends first.
func (s slots) do(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
