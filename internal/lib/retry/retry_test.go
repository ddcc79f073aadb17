package retry_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

var errDown = errors.New("down")

// forever returns what Forever logged too.
func forever(ctx context.Context, attempt func() error) (said string, err error) {
	var log bytes.Buffer
	err = retry.Forever(ctx, slog.New(slog.NewTextHandler(&log, nil)), "writing", attempt)
	return log.String(), err
}

func TestALongOutageIsOutlastedAndLoggedEveryFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(22 * time.Minute)
		said, err := forever(t.Context(), func() error {
			if time.Now().Before(back) {
				return errDown
			}
			return nil
		})
		testenv.Must(t, err)
		testenv.Equal(t, "warnings", strings.Count(said, "writing failed; retrying until it works"), 5)
		testenv.Equal(t, "recoveries", strings.Count(said, "writing works again"), 1)
		testenv.Equal(t, "noticed within three seconds", time.Since(back) <= 3*time.Second, true)
	})
}

func TestSuccessAndPermanentFailureEndTheAttemptsInSilence(t *testing.T) {
	for _, want := range []error{nil, errDown} {
		attempts := 0
		said, err := forever(t.Context(), func() error {
			attempts++
			return retry.Permanent(want)
		})
		testenv.Equal(t, "error", err, want)
		testenv.Equal(t, "attempts", attempts, 1)
		testenv.Equal(t, "log", said, "")
	}
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		testenv.Must(t, retry.Sleep(ctx, time.Second))
		testenv.Equal(t, "slept", time.Since(began), time.Second)

		said, err := forever(ctx, func() error { return errDown })
		testenv.Equal(t, "Forever", err, context.DeadlineExceeded)
		testenv.Equal(t, "claims to work", strings.Contains(said, "works again"), false)
		testenv.Equal(t, "Sleep", retry.Sleep(ctx, time.Hour), context.DeadlineExceeded)
		testenv.Equal(t, "in all", time.Since(began), time.Minute)
	})
}
