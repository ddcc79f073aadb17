package producers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
)

const backfillInterval = time.Second

// backfill sends what turns up behind the live log: restored files, and late lines of
// old ones. It runs beside the live follower, so that unpacking an archive delays no news.
type backfill struct {
	sender
	folder logfile.Folder
}

func newBackfill(p *producer) *backfill {
	return &backfill{sender: p.newSender(), folder: p.newFolder()}
}

// pass sends the older logs, oldest first. With settled it leaves archives that are still being written.
func (b *backfill) pass(ctx context.Context, settled bool) error {
	listing, err := b.folder.Scan()
	if err != nil {
		return err
	}
	for _, file := range listing.Ignored {
		b.status.noteIgnored(file)
	}
	var problems []error
	for _, file := range listing.Unreadable {
		problems = append(problems, file.Why)
	}
	current := b.ledger.end().File
	for _, log := range listing.Logs {
		isLives := log.ID == current || log.ID > current && !b.isBeforeLive(log.Copies[0].Name())
		if isLives || !b.mayHoldMore(log) {
			continue
		}
		if settled {
			log.Copies = slices.DeleteFunc(slices.Clone(log.Copies), isGrowingArchive)
		}
		err := b.finishLog(ctx, log)
		if isFatal(err) {
			return err
		}
		if isStale(err) {
			b.folder.Invalidate()
			if settled {
				break
			}
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// mayHoldMore opens no file, since it is asked of every log at every pass.
func (b *backfill) mayHoldMore(log logfile.Log) bool {
	sent := b.ledger.of(log.ID)
	return slices.ContainsFunc(log.Copies, func(file *logfile.File) bool {
		if isPlain(file) {
			return file.Size > max(sent.Offset, sent.TailEnd)
		}
		return !slices.Contains(sent.Archives, file.Archive)
	})
}

func isGrowingArchive(file *logfile.File) bool {
	return !isPlain(file) && time.Since(file.Modified).Abs() < patience
}

func (b *backfill) follow(ctx context.Context) error {
	for {
		err := b.pass(ctx, true)
		if isFatal(err) {
			return err
		}
		b.status.report("backfill", err)
		if err := sleep(ctx, backfillInterval); err != nil {
			return err
		}
	}
}
