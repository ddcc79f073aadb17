package producers

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func newTestStatus() (*status, *transcript) {
	said := &transcript{}
	return newStatus(slog.New(slog.NewTextHandler(said, nil)), prometheus.NewRegistry(), &health.Registry{}), said
}

func TestAnOutageLastsUntilTheLastStalledWriteIsAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, said := newTestStatus()
		var writes sync.WaitGroup
		for _, duration := range []time.Duration{time.Second, 10 * time.Second, 20 * time.Second} {
			writes.Go(func() {
				testenv.Must(t, s.awaitKafka(func() error {
					time.Sleep(duration)
					return nil
				}))
			})
		}
		time.Sleep(4 * time.Second)
		testenv.Equal(t, "health at first", s.health.All()["produce"], nil)

		time.Sleep(11 * time.Second)
		obstacle := errors.New("no folder")
		s.setHealth(obstacle)
		testenv.Equal(t, "health in the outage", s.health.All()["produce"], errNoAnswer)

		writes.Wait()
		testenv.Equal(t, "health after it", s.health.All()["produce"], obstacle)
		testenv.Equal(t, "warnings", said.count("do not acknowledge"), 1)
		testenv.Equal(t, "recoveries", said.count("acknowledge writes again"), 1)
	})
}

func TestAnUnreadableFileIsWarnedOfOnceForAsLongAsItLasts(t *testing.T) {
	s, said := newTestStatus()
	first, second := errors.New("first"), errors.New("second")
	s.reportUnread("live", first)
	s.reportUnread("backfill", errors.Join(first, second))
	s.reportUnread("live", nil)
	s.reportUnread("backfill", first)
	s.reportUnread("backfill", errors.Join(first, second))
	testenv.Equal(t, "of the one that lasted", said.count("error=first"), 1)
	testenv.Equal(t, "of the one that came back", said.count("error=second"), 2)
}
