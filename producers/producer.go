// Package producers follows a PBS server's accounting logs and lists its jobs,
// and sends both to Kafka. It interprets nothing.
package producers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// After a kill, the lines of this much time are sent again. The processor drops them.
const saveInterval = 5 * time.Second

// ErrIncomplete means that some logs could not be read, and that the others were sent.
var ErrIncomplete = errors.New("not all logs were read")

// producer is what the followers of one source share.
type producer struct {
	env      stage.Env
	timezone string
	client   *kgo.Client
	ledger   *ledger
	status   *status
}

// Run follows the logs, and takes snapshots, until ctx ends.
func Run(ctx context.Context, env stage.Env) error {
	p, err := open(ctx, env)
	if err != nil {
		return err
	}
	defer p.client.Close()
	live := newLive(p)
	defer live.release()
	// A folder that is missing may come, but rights that are missing will not.
	if _, err := live.folder.Scan(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	env.Log.Info("following the accounting log", "logs", env.Config.Logs, "source", env.Source().String(), "timezone", p.timezone)

	group, running := errgroup.WithContext(ctx)
	caughtUp := make(chan struct{})
	group.Go(func() error { return live.follow(running, caughtUp) })
	group.Go(func() error {
		select {
		case <-caughtUp:
			return newBackfill(p).follow(running)
		case <-running.Done():
			return nil
		}
	})
	if snapshots := newSnapshots(p); snapshots != nil {
		group.Go(func() error { return snapshots.follow(running, live) })
	}
	group.Go(func() error { return p.keepSaving(running) })
	err = group.Wait()
	p.saveAtStop(ctx)
	return err
}

// Once sends all that the logs hold now, a snapshot if PBS is there, and a mark.
func Once(ctx context.Context, env stage.Env) error {
	p, err := open(ctx, env)
	if err != nil {
		return err
	}
	defer p.client.Close()
	live := newLive(p)
	defer live.release()
	if _, err := live.folder.Scan(); err != nil {
		return err
	}
	defer p.saveAtStop(ctx)

	if _, err := live.pass(ctx); isFatal(err) {
		return err
	}
	older := newBackfill(p).pass(ctx, false)
	if isFatal(older) {
		return older
	}
	mark, newer := live.pass(ctx)
	if live.tail != nil {
		env.Log.Warn("the newest log ends in a line without its newline, which is left until it has one", "file", live.tail.Name, "offset", live.tail.Offset)
	}
	if snapshots := newSnapshots(p); snapshots != nil && mark != nil {
		if _, err := snapshots.take(ctx, *mark); isFatal(err) {
			return err
		}
	}
	if mark != nil {
		err = p.sendMark(ctx, mark)
	}
	if err := cmp.Or(err, p.ledger.save(ctx, p.client)); err != nil || isFatal(newer) {
		return cmp.Or(err, newer)
	}
	if unread := errors.Join(older, newer); unread != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, unread)
	}
	return nil
}

func open(ctx context.Context, env stage.Env) (*producer, error) {
	if env.Config.Logs == "" {
		return nil, config.Invalid("no PBS is configured on this host, so the accounting logs cannot be found: give --logs PATH, or set PBS_CONF_FILE")
	}
	zone, err := env.Config.Zone()
	if err != nil {
		return nil, err
	}
	p := &producer{env: env, timezone: zone.String(), status: newStatus(env)}
	p.status.setHealth(errors.New("reading the positions from Kafka"))
	if p.ledger, err = loadLedger(ctx, env); err != nil {
		return nil, err
	}
	p.status.setHealth(nil)
	p.client, err = env.Bus.Client()
	return p, err
}

func (p *producer) newSender() sender {
	return sender{producer: p, damaged: map[string]error{}}
}

func (p *producer) newFolder() logfile.Folder {
	return logfile.Folder{Path: string(p.env.Config.Logs), Known: p.ledger.knows, Recall: p.ledger.recall, Patience: patience}
}

func (p *producer) notify(ctx context.Context, notice wire.Notice) error {
	notice.Source = p.env.Source()
	return p.status.awaitKafka(func() error { return p.env.Bus.Notify(ctx, p.client, notice) })
}

func (p *producer) sendMark(ctx context.Context, mark *wire.Mark) error {
	err := p.notify(ctx, wire.Notice{Mark: mark})
	if err == nil {
		p.status.marked.Set(float64(mark.Time.UnixMilli()) / 1000)
	}
	return err
}

func (p *producer) keepSaving(ctx context.Context) error {
	for {
		if err := sleep(ctx, saveInterval); err != nil {
			return err
		}
		if err := p.ledger.save(ctx, p.client); err != nil {
			return err
		}
	}
}

func (p *producer) saveAtStop(ctx context.Context) {
	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	if err := p.ledger.save(ctx, p.client); err != nil {
		p.env.Log.Warn("the last positions were not saved, so the next start repeats some lines, which does no harm", "error", err)
	}
}
