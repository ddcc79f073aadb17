// Package retry repeats work that fails for a passing reason, for as long as it takes.
package retry

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	// A service that comes back is noticed within about this time.
	longestWait = 2 * time.Second
	// An outage costs one line of log in this time, however long it lasts.
	reminder = 5 * time.Minute
)

// Permanent marks an error that another attempt cannot mend.
func Permanent(err error) error { return backoff.Permanent(err) }

// Backoff gives ever longer waits, and never gives up.
func Backoff() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond),
		backoff.WithMaxInterval(longestWait),
		backoff.WithMaxElapsedTime(0),
	)
}

// Forever calls attempt until it succeeds, fails permanently, or ctx ends.
// What names the work for the log, as in "writing to OpenSearch".
func Forever(ctx context.Context, log *slog.Logger, what string, attempt func() error) error {
	var logged time.Time
	err := backoff.RetryNotify(attempt, backoff.WithContext(Backoff(), ctx), func(err error, _ time.Duration) {
		if time.Since(logged) > reminder {
			logged = time.Now()
			log.Warn(what+" failed; retrying until it works", "error", err)
		}
	})
	if err == nil && !logged.IsZero() {
		log.Info(what + " works again")
	}
	return err
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
