package producers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
)

const backfillInterval = time.Second

// passKind says whether a pass can leave work to a later one.
type passKind int

const (
	// onlyPass sends whatever it can.
	onlyPass passKind = iota
	// repeatedPass leaves archives that are still being written, and starts over if the folder changes under it.
	repeatedPass
)

// backfill sends what turns up behind the live log: restored files, and late lines of
// old ones. It runs beside the live follower, so that unpacking an archive delays no news.
type backfill struct {
	folder    *logfile.Folder
	sender    *sender
	positions *positions
	status    *status
}

func newBackfill(path string, sent *positions, out *writer, status *status) *backfill {
	return &backfill{folder: newFolder(path, sent), sender: newSender(sent, out), positions: sent, status: status}
}

// follow runs passes until ctx ends. It begins when the live follower has caught up: that one's first pass
// may take years of logs in order, and two senders of one log would repeat and interleave its lines.
func (b *backfill) follow(ctx context.Context, caughtUp <-chan struct{}) error {
	select {
	case <-caughtUp:
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		err := b.pass(ctx, repeatedPass)
		if isFatal(err) {
			return err
		}
		b.status.reportUnread("backfill", err)
		if err := retry.Sleep(ctx, backfillInterval); err != nil {
			return err
		}
	}
}

// pass sends the older logs, oldest first.
func (b *backfill) pass(ctx context.Context, kind passKind) error {
	listing, err := b.folder.List(ctx)
	if err != nil {
		return err
	}
	for _, file := range listing.Ignored {
		b.status.noteIgnored(file)
	}
	var problems, unconverted []error
	for _, file := range listing.Unreadable {
		problems = append(problems, file.Why)
		if logfile.NeedsConverting(file.Why) {
			unconverted = append(unconverted, file.Why)
		}
	}
	b.status.setUnconverted(errors.Join(unconverted...))
	current := b.positions.end().File.Original()
	for _, log := range listing.Logs {
		if b.belongsToLive(log, current) || !b.mayHoldMore(log) {
			continue
		}
		if kind == repeatedPass {
			log.Copies = slices.DeleteFunc(slices.Clone(log.Copies), isGrowingArchive)
		}
		if isServers(log, listing, current) {
			b.positions.stepBack(b.positions.latestEdition(log.ID))
			break
		}
		err := b.sender.finishLog(ctx, log)
		if isFatal(err) {
			return err
		}
		if isStale(err) {
			b.folder.Invalidate()
			if kind == repeatedPass {
				break
			}
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// isServers recognises the log that the server writes, if one that sorts after it was sent and is not in the folder:
// one of another server, or from a clock that was wrong. The live follower would wait for a successor of that one.
func isServers(log logfile.Log, listing *logfile.Listing, current job.FileID) bool {
	const recently = 3 * 24 * time.Hour
	isLast := log.ID == listing.Logs[len(listing.Logs)-1].ID
	return isLast && log.ID < current && log.ID.IsAfter(time.Now().Add(-recently))
}

// belongsToLive is false for a later log under an earlier day's name, which the live follower does not see.
func (b *backfill) belongsToLive(log logfile.Log, current job.FileID) bool {
	if log.ID > current {
		return !b.positions.isBeforeLive(log.Copies[0].Name())
	}
	return log.ID == current
}

// mayHoldMore opens no file, since it is asked of every log at every pass.
func (b *backfill) mayHoldMore(log logfile.Log) bool {
	sent := b.positions.of(b.positions.latestEdition(log.ID))
	return slices.ContainsFunc(log.Copies, func(file *logfile.File) bool {
		if file.IsArchive() {
			return b.positions.logOfArchive(file.ArchiveKey()) == ""
		}
		return file.Size > max(sent.next(), sent.TailEnd)
	})
}

func isGrowingArchive(file *logfile.File) bool {
	return file.IsArchive() && time.Since(file.Modified).Abs() < settleTime
}
