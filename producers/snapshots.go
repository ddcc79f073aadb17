package producers

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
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
	return &snapshots{p, client}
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
		interval, share := s.env.Config.Snapshots.Interval, (listingShare-1)*took
		wait := max(interval, share)
		if err != nil {
			// A server that hung has spent that time on nothing, and should not go unasked for twenty times as long.
			wait, retry = max(min(retry, interval), min(share, max(interval, 2*took))), min(2*retry, interval)
		} else {
			retry = snapshotRetry
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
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
	parts := wire.Parts(jobs)
	for i, jobs := range parts {
		part := wire.SnapshotPart{Mark: mark, Part: i, Parts: len(parts), Jobs: jobs, ReleasedOnSuspend: server.Items("restrict_res_to_release_on_suspend")}
		if err := s.notify(ctx, wire.Notice{Snapshot: &part}); err != nil {
			return took, fatalError{err}
		}
	}
	return took, nil
}

func (s *snapshots) list(ctx context.Context) (pbs.Object, []wire.Job, error) {
	// The jobs matter more than the settings, and a server that is down fails the listing too.
	server, _ := s.pbs.Server(ctx)
	if err := pbs.CheckOperator(server); err != nil && server != nil && server["query_other_jobs"] != "True" {
		return nil, nil, fmt.Errorf("%w, and would see only their own jobs", err)
	}
	jobs, err := s.pbs.Jobs(ctx)
	return server, jobs, err
}
