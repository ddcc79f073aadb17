package producers

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// pollInterval is the delay where there are no file events, as on NFS.
	pollInterval = 250 * time.Millisecond
	// A poll that comes a little early must not put the mark off to the next one.
	markSpacing = wire.MarkInterval - pollInterval/2
	// relistPause lets a rename or a copy that is under way finish.
	relistPause = 10 * time.Millisecond
)

// live follows the newest log that was sent, and those that come after it. On a first start that is all of them.
//
// It also sends the marks. A mark promises that Kafka has all that the server had logged by its time,
// and priorities are written on the strength of it. So its time is taken before the folder is listed,
// and there is none while a file that the server may be writing cannot be read to its end.
type live struct {
	folder    *logfile.Folder
	sender    *sender
	positions *positions
	writer    *writer
	status    *status

	// caughtUp is closed after the first pass of follow.
	caughtUp chan struct{}
	// markRequests carries requests for a mark that is taken after the request.
	markRequests chan chan<- wire.Mark
	// tail is the half-written line at the end of the newest log.
	tail *wire.Line
	// followed was the newest log when the last pass began.
	followed job.FileID
}

func newLive(path string, sent *positions, out *writer, status *status) *live {
	l := &live{
		folder:       newFolder(path, sent),
		sender:       newSender(sent, out),
		positions:    sent,
		writer:       out,
		status:       status,
		caughtUp:     make(chan struct{}),
		markRequests: make(chan chan<- wire.Mark),
	}
	l.folder.Skip = sent.isBeforeLive
	l.sender.keepsOpen = true
	return l
}

// follow runs passes until ctx ends.
func (l *live) follow(ctx context.Context) error {
	changes := watch(ctx, l.folder.Path, l.positions.isBeforeLive, l.status.log)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	announceCaughtUp := sync.OnceFunc(func() { close(l.caughtUp) })
	var lastMarked time.Time
	var request chan<- wire.Mark
	for {
		changes.attach()
		mark, err := l.pass(ctx)
		if isFatal(err) {
			return err
		}
		l.status.reportUnread("live", err)
		if mark == nil {
			l.status.setHealth(err)
		} else {
			l.status.setHealth(nil) // a damaged archive is worth a warning, but the stage does its work
		}
		announceCaughtUp()

		if mark != nil && mark.Time.Sub(lastMarked) > markSpacing {
			if err := l.writer.sendMark(ctx, mark); err != nil {
				return err
			}
			lastMarked = mark.Time
		}
		if mark != nil && request != nil {
			request <- *mark
			request = nil
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-poll.C:
		case <-changes.written:
		case <-changes.renamed:
			l.folder.Invalidate()
		case request = <-l.markRequests:
			l.folder.Invalidate()
		}
	}
}

// markNow waits until follow has sent the log up to its present end, and returns that end. It serves one caller.
func (l *live) markNow(ctx context.Context) (wire.Mark, error) {
	answer := make(chan wire.Mark, 1)
	select {
	case l.markRequests <- answer:
	case <-ctx.Done():
		return wire.Mark{}, ctx.Err()
	}
	select {
	case mark := <-answer:
		return mark, nil
	case <-ctx.Done():
		return wire.Mark{}, ctx.Err()
	}
}

// pass sends what the logs hold now. The mark is nil if the newest log may hold more than was sent.
func (l *live) pass(ctx context.Context) (*wire.Mark, error) {
	current := l.positions.end().File
	if current < l.followed { // the files of its day have been skipped so far
		l.folder.Invalidate()
	}
	l.followed = current
	for {
		began := time.Now()
		listing, err := l.folder.List(ctx)
		if err != nil {
			return nil, err
		}
		reachedEnd, err := l.sendListed(ctx, listing)
		if isStale(err) {
			// The file may live on under another name, and must still go before its successor.
			l.folder.Invalidate()
			if err := retry.Sleep(ctx, relistPause); err != nil {
				return nil, err
			}
			continue
		}
		if !reachedEnd {
			return nil, err
		}
		return &wire.Mark{Time: began, Position: l.positions.end()}, err
	}
}

func (l *live) sendListed(ctx context.Context, listing *logfile.Listing) (reachedEnd bool, err error) {
	logs := l.pending(listing)
	var problems []error
	reachedEnd = true
	l.tail = nil
	for i, log := range logs {
		if hasSuccessor := i < len(logs)-1; hasSuccessor {
			err = l.sender.finishLog(ctx, log)
		} else {
			l.tail, err = l.sender.sendLog(ctx, log)
			// No server writes to an archive, so a damaged one hides nothing of the present.
			reachedEnd = err == nil || l.hasSentPlainCopies(log)
		}
		if isFatal(err) || isStale(err) {
			return false, err
		}
		problems = append(problems, err)
	}
	for _, file := range listing.Unreadable {
		name := filepath.Base(file.Name)
		if l.positions.isBeforeLive(name) {
			continue
		}
		problems = append(problems, file.Why)
		mayBeServers := name == logfile.Day(name) || len(logs) == 0
		if mayBeServers {
			reachedEnd = false
		}
	}
	return reachedEnd, errors.Join(problems...)
}

// pending returns the logs that are this follower's, oldest first.
func (l *live) pending(listing *logfile.Listing) []logfile.Log {
	current := l.positions.end().File.Original()
	logs := listing.Logs
	for len(logs) > 0 && logs[0].ID < current {
		logs = logs[1:]
	}
	// Until its first line is whole a file's id may change, so it is nobody's successor yet.
	for len(logs) > 0 && !slices.ContainsFunc(logs[len(logs)-1].Copies, hasWholeLine) {
		logs = logs[:len(logs)-1]
	}
	isListed := len(logs) > 0 && logs[0].ID == current
	if !isListed && l.sender.holds(current) {
		logs = append([]logfile.Log{{ID: current}}, logs...)
	}
	return logs
}

func hasWholeLine(file *logfile.File) bool { return !file.Unfinished }

func (l *live) hasSentPlainCopies(log logfile.Log) bool {
	sent := l.positions.of(l.positions.latestEdition(log.ID)).next()
	holdsMore := func(file *logfile.File) bool { return !file.IsArchive() && file.Size > sent }
	return !slices.ContainsFunc(log.Copies, holdsMore)
}
