package producers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// pollInterval is the delay where there are no file events, as on NFS.
const pollInterval = 250 * time.Millisecond

// live follows the newest log that was sent, and those that come after it. On a first start that is all of them.
type live struct {
	sender
	folder logfile.Folder
	// asks carries requests for a mark that is taken after the request.
	asks chan chan<- wire.Mark
	// tail is the half-written line at the end of the newest log.
	tail *wire.Line
}

func newLive(p *producer) *live {
	l := &live{sender: p.newSender(), folder: p.newFolder(), asks: make(chan chan<- wire.Mark)}
	l.holds = true
	l.folder.Skip = p.isBeforeLive
	return l
}

// isBeforeLive recognises, by its name alone, a file of a day before the newest log's.
// Leaving those to the backfill keeps a folder of years as cheap to follow as one of days.
func (p *producer) isBeforeLive(name string) bool {
	day, end := logfile.Day(name), p.ledger.end()
	return day != "" && day < logfile.Day(string(end.File)) && day < logfile.Day(end.Name)
}

// pass sends what the logs hold now. The mark is nil if the newest log may hold more than was sent.
func (l *live) pass(ctx context.Context) (mark *wire.Mark, err error) {
	for {
		began := time.Now()
		listing, err := l.folder.Scan()
		if err != nil {
			return nil, err
		}
		reachedEnd, err := l.sendListed(ctx, listing)
		if isStale(err) {
			// The file may live on under another name, and must still go before its successor.
			l.folder.Invalidate()
			if err := sleep(ctx, 10*time.Millisecond); err != nil {
				return nil, err
			}
			continue
		}
		if reachedEnd {
			mark = &wire.Mark{Time: began, Position: l.ledger.end()}
		}
		return mark, err
	}
}

func (l *live) sendListed(ctx context.Context, listing *logfile.Listing) (reachedEnd bool, err error) {
	logs := l.pending(listing)
	var problems []error
	reachedEnd, l.tail = true, nil
	for i, log := range logs {
		if i < len(logs)-1 {
			err = l.finishLog(ctx, log)
		} else {
			l.tail, err = l.sendLog(ctx, log)
			// No server writes to an archive, so a damaged one hides nothing of the present.
			reachedEnd = err == nil || !slices.ContainsFunc(log.Copies, isPlain) || l.hasSentPlain(log)
			l.warnIfShrunk(log)
		}
		if isFatal(err) || isStale(err) {
			return false, err
		}
		problems = append(problems, err)
	}
	for _, file := range listing.Unreadable {
		if !l.isBeforeLive(file.Name) {
			problems = append(problems, file.Why)
			reachedEnd = reachedEnd && file.Name != logfile.Day(file.Name) && len(logs) > 0
		}
	}
	return reachedEnd, errors.Join(problems...)
}

// pending returns the logs that are this follower's, oldest first.
func (l *live) pending(listing *logfile.Listing) []logfile.Log {
	current := l.ledger.end().File
	logs := listing.Logs
	for len(logs) > 0 && logs[0].ID < current {
		logs = logs[1:]
	}
	for len(logs) > 0 && !slices.ContainsFunc(logs[len(logs)-1].Copies, hasWholeLine) {
		logs = logs[:len(logs)-1]
	}
	if l.held != nil && l.held.File().ID == current && (len(logs) == 0 || logs[0].ID != current) {
		logs = append([]logfile.Log{{ID: current}}, logs...)
	}
	return logs
}

func isPlain(file *logfile.File) bool      { return file.Archive == "" }
func hasWholeLine(file *logfile.File) bool { return !file.Unfinished }

func (l *live) hasSentPlain(log logfile.Log) bool {
	sent := l.ledger.of(log.ID).Offset
	return !slices.ContainsFunc(log.Copies, func(file *logfile.File) bool { return isPlain(file) && file.Size > sent })
}

func (l *live) warnIfShrunk(log logfile.Log) {
	sent := l.ledger.of(log.ID).Offset
	if l.held != nil && l.held.File().ID == log.ID && l.held.Size < sent {
		l.status.warnOnce("the log is shorter than what was sent of it, and nothing is read until it is longer; if it was cut or edited, rename it and send SIGHUP to pbs_server", l.held.File().Path)
	}
}

// follow runs passes until ctx ends. It closes caughtUp after the first.
func (l *live) follow(ctx context.Context, caughtUp chan<- struct{}) error {
	changes := watch(ctx, l.producer)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	var marked time.Time
	var asker chan<- wire.Mark
	for {
		changes.attach()
		mark, err := l.pass(ctx)
		if isFatal(err) {
			return err
		}
		l.status.report("live", err)
		if mark != nil {
			err = nil // a damaged archive is worth a warning, but the stage does its work
		}
		l.status.setHealth(err)
		if caughtUp != nil {
			close(caughtUp)
			caughtUp = nil
		}
		// A tick that comes a little early must not put the mark off to the next one.
		if mark != nil && mark.Time.Sub(marked) > wire.MarkInterval-pollInterval/2 {
			if err := l.sendMark(ctx, mark); err != nil {
				return err
			}
			marked = mark.Time
		}
		if mark != nil && asker != nil {
			asker <- *mark
			asker = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-poll.C:
		case <-changes.written:
		case <-changes.renamed:
			l.folder.Invalidate()
		case asker = <-l.asks:
			l.folder.Invalidate()
		}
	}
}

// markNow waits until the log has been sent up to its present end, and returns that end.
func (l *live) markNow(ctx context.Context) (wire.Mark, error) {
	answer := make(chan wire.Mark, 1)
	for asks := l.asks; ; asks = nil {
		select {
		case asks <- answer:
		case mark := <-answer:
			return mark, nil
		case <-ctx.Done():
			return wire.Mark{}, ctx.Err()
		}
	}
}
