// Package producers follows a PBS server's accounting logs and lists its jobs,
// and sends both to Kafka. It interprets nothing.
//
// Four loops run side by side: live follows the newest log, backfill sends what turns up behind it, resender what
// Kafka has deleted, and snapshots lists the server's jobs. Positions has what Kafka has acknowledged of each log.
package producers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// After a kill, the lines of this much time are sent again. The processor drops them.
const saveInterval = 5 * time.Second

// Options are what a producer needs.
type Options struct {
	Source job.Source
	// Logs is the folder of accounting logs, or one log.
	Logs string
	// Zone is that of the log's stamps.
	Zone *time.Location

	Snapshots config.Snapshots
	// PBS and Priority decide whether this host's server is the one that wrote the logs.
	PBS      config.PBS
	Priority policy.Priority
	// NewPBSClient is called only if snapshots are to be taken. If it fails, the producer does without them.
	NewPBSClient func() (*pbs.Client, error)

	Bus     *kafka.Bus
	Log     *slog.Logger
	Metrics prometheus.Registerer
	Health  *health.Registry
	Checks  *selfcheck.Monitor
}

// producer is the parts that serve one source.
type producer struct {
	log       *slog.Logger
	writer    *writer
	positions *positions
	live      *live
	backfill  *backfill
	resender  *resender
}

// Run follows the logs, and takes snapshots, until ctx ends.
func Run(ctx context.Context, options Options) error {
	p, err := open(ctx, options)
	if err != nil {
		return err
	}
	defer p.close()
	// A folder that is missing may come, but rights that are missing will not.
	if _, err := p.live.folder.List(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer p.saveAtStop(ctx)
	p.log.Info("following the accounting log",
		"logs", options.Logs, "source", options.Source.String(), "timezone", options.Zone.String())

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return p.live.follow(running) })
	group.Go(func() error { return p.backfill.follow(running, p.live.caughtUp) })
	group.Go(func() error { return p.resender.follow(running) })
	group.Go(func() error { return p.keepSaving(running) })
	if snapshots := newSnapshots(options, p.writer); snapshots != nil {
		group.Go(func() error { return snapshots.follow(running, p.live.markNow) })
	}
	return group.Wait()
}

// Once sends all that the logs hold now, a snapshot if PBS is there, and a mark.
func Once(ctx context.Context, options Options) error {
	p, err := open(ctx, options)
	if err != nil {
		return err
	}
	defer p.close()
	if _, err := p.live.folder.List(ctx); err != nil {
		return err
	}
	defer p.saveAtStop(ctx)

	mark, unread := p.sendAll(ctx)
	if isFatal(unread) {
		return unread
	}
	if tail := p.live.tail; tail != nil {
		p.log.Warn("the newest log ends in a line without its newline, which is left until it has one",
			"file", tail.Name, "offset", tail.Offset)
	}
	snapshots := newSnapshots(options, p.writer)
	if mark != nil && snapshots != nil {
		if _, err := snapshots.take(ctx, *mark); err != nil {
			return err
		}
	}
	if mark != nil {
		if err := p.writer.sendMark(ctx, mark); err != nil {
			return err
		}
	}
	if err := p.positions.save(ctx, p.writer.client); err != nil {
		return err
	}
	if unread != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, unread)
	}
	return nil
}

// sendAll sends what Kafka has deleted, the live logs, the older ones, and what the live ones have gained meanwhile.
func (p *producer) sendAll(ctx context.Context) (*wire.Mark, error) {
	deleted := p.resender.pass(ctx)
	if isFatal(deleted) {
		return nil, deleted
	}
	// The last pass meets again whatever else goes wrong in this one.
	if _, err := p.live.pass(ctx); isFatal(err) {
		return nil, err
	}
	older := p.backfill.pass(ctx, onlyPass)
	if isFatal(older) {
		return nil, older
	}
	mark, newer := p.live.pass(ctx)
	if isFatal(newer) {
		return nil, newer
	}
	return mark, errors.Join(deleted, older, newer)
}

func open(ctx context.Context, options Options) (*producer, error) {
	status := newStatus(options.Log, options.Metrics, options.Health)
	status.setHealth(errors.New("reading the positions from Kafka"))
	sent, err := loadPositions(ctx, options.Bus, options.Source)
	if err != nil {
		return nil, err
	}
	status.setHealth(nil)
	client, err := options.Bus.Client()
	if err != nil {
		return nil, err
	}
	out := &writer{
		bus:      options.Bus,
		client:   client,
		source:   options.Source,
		timezone: options.Zone.String(),
		status:   status,
	}
	return &producer{
		log:       options.Log,
		writer:    out,
		positions: sent,
		live:      newLive(options.Logs, sent, out, status),
		backfill:  newBackfill(options.Logs, sent, out, status),
		resender:  newResender(options, sent, out, status),
	}, nil
}

func (p *producer) close() {
	p.live.sender.release()
	p.writer.client.Close()
}

func (p *producer) keepSaving(ctx context.Context) error {
	for {
		if err := retry.Sleep(ctx, saveInterval); err != nil {
			return err
		}
		if err := p.positions.save(ctx, p.writer.client); err != nil {
			return err
		}
	}
}

func (p *producer) saveAtStop(ctx context.Context) {
	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	if err := p.positions.save(ctx, p.writer.client); err != nil {
		p.log.Warn("the last positions were not saved, so the next start repeats some lines, which does no harm",
			"error", err)
	}
}
