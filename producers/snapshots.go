package producers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// The server spends at most one part in this many on our listings.
	listingShare = 20
	// After a failure the next try comes this soon, so that a restarted server is noticed.
	snapshotRetry = 3 * time.Second
)

// snapshots sends the server's own list of jobs, which shows what the log does not: holds, and jobs older than it.
type snapshots struct {
	*producer
	pbs *pbs.Client
	// order is nil unless priorities are on and a listing has been sent.
	order *knownOrder
}

// newSnapshots returns nil where there is no server to ask.
func newSnapshots(p *producer) *snapshots {
	cfg := p.env.Config
	if !cfg.Snapshots.Enabled || !logsAreLocal(cfg) {
		return nil
	}
	client, err := pbs.New(cfg)
	if err != nil {
		p.env.Log.Info("no snapshots, so usage follows from the log alone", "reason", err)
		return nil
	}
	return &snapshots{producer: p, pbs: client}
}

// logsAreLocal keeps this host's jobs out of the usage of another cluster, whose logs were copied here.
func logsAreLocal(cfg *config.Config) bool {
	if cfg.Priority.Enabled && !cfg.Priority.DryRun {
		return true
	}
	logs, logsErr := realPath(string(cfg.Logs))
	home, homeErr := realPath(cfg.PBS.Home)
	return cfg.PBS.Home != "" && logsErr == nil && homeErr == nil && strings.HasPrefix(logs+"/", home+"/") ||
		string(cfg.Logs) == cfg.PBS.AccountingDir()
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (s *snapshots) follow(ctx context.Context, live *live) error {
	retry := snapshotRetry
	for {
		mark, err := live.markNow(ctx)
		if err != nil {
			return err
		}
		took, err := s.take(ctx, mark)
		if isFatal(err) {
			return err
		}
		interval := s.env.Config.Snapshots.Interval
		share := (listingShare - 1) * took
		if err == nil {
			retry = snapshotRetry
			err = s.awaitNext(ctx, share, max(interval, share))
		} else {
			// A server that hung has spent that time on nothing, and should not go unasked for twenty times as long.
			spared := min(share, max(interval, 2*took))
			err = sleep(ctx, max(min(retry, interval), spared))
			retry = min(2*retry, interval)
		}
		if err != nil {
			return err
		}
	}
}

// awaitNext waits until the next snapshot is due: at the latest time, or from the
// soonest on if users have changed the order of their jobs.
func (s *snapshots) awaitNext(ctx context.Context, soonest, latest time.Duration) error {
	due := time.Now().Add(latest)
	pause := max(soonest, s.pbs.PollInterval())
	for s.order != nil && pause < time.Until(due) {
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		began := time.Now()
		if s.orderHasChanged(ctx) {
			return nil
		}
		pause = max((listingShare-1)*time.Since(began), s.pbs.PollInterval())
	}
	return sleep(ctx, time.Until(due))
}

// orderHasChanged takes a failure for no change. The next snapshot meets the same one, and reports it.
func (s *snapshots) orderHasChanged(ctx context.Context) bool {
	queued, err := s.pbs.Queued(ctx)
	if err != nil || len(queued) == 0 {
		return false
	}
	prioritised, err := s.pbs.Prioritised(ctx)
	return err == nil && !s.order.explains(queued, prioritised)
}

// take lists the jobs and sends them. The mark is from just before.
func (s *snapshots) take(ctx context.Context, mark wire.Mark) (took time.Duration, err error) {
	began := time.Now()
	server, jobs, err := s.list(ctx)
	if took = time.Since(began); ctx.Err() != nil {
		return took, fatalError{ctx.Err()}
	}
	if s.status.reportSnapshot(mark, len(jobs), took, err); err != nil {
		return took, err
	}
	if s.env.Config.Priority.Enabled {
		s.order = newKnownOrder(jobs)
	}
	parts := wire.Parts(jobs)
	for i, jobs := range parts {
		part := wire.SnapshotPart{Mark: mark, Part: i, Parts: len(parts), Jobs: jobs, ReleasedOnSuspend: server.Items("restrict_res_to_release_on_suspend")}
		if err := s.notify(ctx, wire.Notice{Snapshot: &part}); err != nil {
			return took, fatalError{err}
		}
	}
	return took, nil
}

func (s *snapshots) list(ctx context.Context) (pbs.Object, []job.Live, error) {
	// The jobs matter more than the settings, and a server that is down fails the listing too.
	server, _ := s.pbs.Server(ctx)
	if server != nil && server["query_other_jobs"] != "True" {
		if err := s.pbs.CheckRights(ctx); errors.Is(err, pbs.ErrNoRights) {
			return nil, nil, fmt.Errorf("a listing would show only this user's jobs: %w", err)
		}
	}
	jobs, err := s.pbs.Jobs(ctx)
	return server, jobs, err
}
