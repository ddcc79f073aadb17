package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func quickLease(s *opensearchtest.Server, holder string, timeout time.Duration) *lease {
	return &lease{client: s.Client, alias: "alias", holder: holder, interval: 4 * time.Millisecond, timeout: timeout}
}

func noWork(context.Context) error { return nil }

// abandon leaves the lease as a killed replay would.
func abandon(t *testing.T, s *opensearchtest.Server) {
	_, err := s.Client.TakeLease(t.Context(), "alias", "killed", opensearch.Lease{})
	testenv.Must(t, err)
}

func TestASecondReplayIsRefusedUntilTheFirstEnds(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	second := quickLease(s, "second", time.Hour)
	err := quickLease(s, "first", time.Hour).hold(t.Context(), func(ctx context.Context) error {
		return second.hold(ctx, noWork)
	})
	testenv.Contains(t, fmt.Sprint(err), "another replay of this cluster is running: first")
	testenv.Must(t, second.hold(t.Context(), noWork))
}

func TestAKilledReplaysLeaseIsTakenOver(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	abandon(t, s)
	testenv.Must(t, quickLease(s, "next", 20*time.Millisecond).hold(t.Context(), noWork))
}

func TestAStopEndsTheWaitForALease(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	abandon(t, s)
	ctx, stop := context.WithCancel(t.Context())
	s.Once("/_doc/", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		backend.ServeHTTP(w, r)
		time.AfterFunc(10*time.Millisecond, stop)
	})
	waiting := quickLease(s, "next", time.Hour)
	waiting.interval = time.Hour
	testenv.Equal(t, "stopped", errors.Is(waiting.hold(ctx, noWork), context.Canceled), true)
}

func TestAReplayThatLosesItsLeaseStopsAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	err := quickLease(s, "stalled", time.Hour).hold(t.Context(), func(ctx context.Context) error {
		s.Put("qstream_replays", "alias", `{"holder":"quicker"}`)
		<-ctx.Done()
		return ctx.Err()
	})
	testenv.Contains(t, fmt.Sprint(err), "another replay has taken over while this one stalled: quicker")
	testenv.Equal(t, "leases", s.Documents("qstream_replays"), map[string]string{"alias": `{"holder":"quicker"}`})
}

func TestWorkThatFailsWithACancellationOfItsOwnIsNoSuccess(t *testing.T) {
	t.Parallel()
	work := func(context.Context) error { return context.Canceled }
	err := quickLease(opensearchtest.Start(t), "only", time.Hour).hold(t.Context(), work)
	testenv.Equal(t, "the error", err, context.Canceled)
}
