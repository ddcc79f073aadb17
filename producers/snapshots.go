package producers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// After a question the server is left alone for this many times as long as it took to answer.
	// It serves nobody else meanwhile, and so spends at most a twentieth of its time on us.
	restFactor = 19
	// After a failure the next try comes this soon, so that a restarted server is noticed.
	firstBackoff = 3 * time.Second
)

// snapshots sends the server's own list of jobs, which shows what the log does not: holds, and jobs older than it.
type snapshots struct {
	server   *pbs.Client
	writer   *writer
	log      *slog.Logger
	metrics  *metrics
	interval time.Duration
	// orderPoll is how often the order of the waiting jobs is checked, if watchesOrder is set.
	orderPoll    time.Duration
	watchesOrder bool

	// order is nil unless it is watched and a listing has been sent.
	order   *knownOrder
	failing bool
}

// attempt is how a listing went.
type attempt struct {
	took   time.Duration
	failed bool
}

// newSnapshots returns nil where there is no server to ask.
func newSnapshots(options Options, out *writer) *snapshots {
	// Whoever lets qstream alter this server's jobs has said that the logs are its own, wherever they are.
	altersJobs := options.Priority.Enabled && !options.Priority.DryRun
	isLogsServer := altersJobs || logsAreLocal(options.Logs, options.PBS)
	if !options.Snapshots.Enabled || !isLogsServer {
		return nil
	}
	server, err := options.NewPBSClient()
	if err != nil {
		options.Log.Info("no snapshots, so usage follows from the log alone", "reason", err)
		return nil
	}
	return &snapshots{
		server:       server,
		writer:       out,
		log:          options.Log,
		metrics:      out.status.metrics,
		interval:     options.Snapshots.Interval,
		orderPoll:    server.PollInterval(),
		watchesOrder: options.Priority.Enabled,
	}
}

// logsAreLocal keeps this host's jobs out of the usage of another cluster, whose logs were copied here.
func logsAreLocal(logs string, local config.PBS) bool {
	if local.Home == "" {
		return false
	}
	if logs == local.AccountingDir() {
		return true
	}
	// A path that cannot be resolved is not known to be the server's.
	realLogs, logsErr := realPath(logs)
	realHome, homeErr := realPath(local.Home)
	return logsErr == nil && homeErr == nil && strings.HasPrefix(realLogs+"/", realHome+"/")
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// follow takes snapshots until ctx ends.
func (s *snapshots) follow(ctx context.Context, markNow func(context.Context) (wire.Mark, error)) error {
	backoff := firstBackoff
	for {
		mark, err := markNow(ctx)
		if err != nil {
			return err
		}
		listing, err := s.take(ctx, mark)
		if err != nil {
			return err
		}
		if listing.failed {
			err = retry.Sleep(ctx, pauseAfterFailure(listing.took, backoff, s.interval))
			backoff = min(2*backoff, s.interval)
		} else {
			err = s.awaitNext(ctx, restFactor*listing.took)
			backoff = firstBackoff
		}
		if err != nil {
			return err
		}
	}
}

// pauseAfterFailure limits the server's rest. One that hung has spent that time on nothing,
// and should not go unasked for twenty times as long.
func pauseAfterFailure(took, backoff, interval time.Duration) time.Duration {
	longestRest := max(interval, 2*took)
	rest := min(restFactor*took, longestRest)
	return max(rest, min(backoff, interval))
}

// awaitNext lets the server rest, and waits until the next snapshot is due:
// after the interval, or sooner if users have changed the order of their jobs.
func (s *snapshots) awaitNext(ctx context.Context, rest time.Duration) error {
	due := time.Now().Add(max(s.interval, rest))
	pause := max(rest, s.orderPoll)
	for s.order != nil && pause < time.Until(due) {
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
		began := time.Now()
		if s.orderHasChanged(ctx) {
			return nil
		}
		pause = max(restFactor*time.Since(began), s.orderPoll)
	}
	return retry.Sleep(ctx, time.Until(due))
}

// orderHasChanged takes a failure for no change. The next snapshot meets the same one, and reports it.
func (s *snapshots) orderHasChanged(ctx context.Context) bool {
	queued, err := s.server.Queued(ctx)
	if err != nil || len(queued) == 0 {
		return false
	}
	prioritised, err := s.server.Prioritised(ctx)
	return err == nil && !s.order.explains(queued, prioritised)
}

// take lists the jobs and sends them. The mark is from just before.
// A listing that fails is reported here, so an error comes from Kafka or from a stop.
func (s *snapshots) take(ctx context.Context, mark wire.Mark) (attempt, error) {
	began := time.Now()
	settings, jobs, err := s.list(ctx)
	listing := attempt{took: time.Since(began), failed: err != nil}
	if ctx.Err() != nil {
		return listing, ctx.Err()
	}
	s.metrics.listingSeconds.Set(listing.took.Seconds())
	if listing.failed {
		s.reportFailure(err)
		return listing, nil
	}
	s.reportSuccess(mark, len(jobs))
	if s.watchesOrder {
		s.order = newKnownOrder(jobs)
	}
	return listing, s.send(ctx, mark, settings, jobs)
}

func (s *snapshots) list(ctx context.Context) (settings pbs.Object, jobs []job.Live, err error) {
	// The jobs matter more than the settings or the rights, and a server that is down fails the listing too.
	settings, _ = s.server.Server(ctx)
	if settings != nil && settings["query_other_jobs"] != "True" {
		if err := s.server.CheckRights(ctx); errors.Is(err, pbs.ErrNoRights) {
			return nil, nil, fmt.Errorf("a listing would show only this user's jobs: %w", err)
		}
	}
	jobs, err = s.server.Jobs(ctx)
	return settings, jobs, err
}

func (s *snapshots) send(ctx context.Context, mark wire.Mark, settings pbs.Object, jobs []job.Live) error {
	released := settings.Items("restrict_res_to_release_on_suspend")
	part := wire.SnapshotPart{Mark: mark, ReleasedOnSuspend: released}
	parts, tooLarge := wire.SnapshotParts(s.writer.source, part, jobs, s.writer.noticeRoom())
	if len(tooLarge) > 0 {
		s.log.Warn("jobs are too large for the snapshots topic, so usage lacks them; raise its max.message.bytes",
			"jobs", len(tooLarge), "first", tooLarge[0].ID)
	}
	for _, part := range parts {
		if err := s.writer.notify(ctx, wire.Notice{Snapshot: &part}); err != nil {
			return err
		}
	}
	return nil
}

// reportFailure speaks only when listings begin to fail.
func (s *snapshots) reportFailure(err error) {
	if !s.failing {
		s.log.Warn("cannot list the server's jobs, so holds and releases go unnoticed; retrying until it works",
			"error", err)
	}
	s.failing = true
	s.metrics.snapshotFailures.Inc()
}

func (s *snapshots) reportSuccess(mark wire.Mark, jobs int) {
	if s.failing {
		s.log.Info("listing the server's jobs works again")
	}
	s.failing = false
	s.metrics.snapshotTime.Set(float64(mark.Time.Unix()))
	s.metrics.snapshotJobs.Set(float64(jobs))
}
