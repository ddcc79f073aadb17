package processors

import (
	"iter"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

// queueFeed is what the readers of the queue topic have been told of one source.
type queueFeed struct {
	source job.Source
	epoch  string
	serial int64
	told   wire.Progress
	// owesCopy is set at the start, and when a reader has asked for the whole queue.
	owesCopy bool
}

// updates yields the messages that bring the readers up to date. Each is valid until the next.
func (f *queueFeed) updates(board *usage.Board, changes usage.Changes, now wire.Progress) iter.Seq[wire.QueueUpdate] {
	return func(yield func(wire.QueueUpdate) bool) {
		if f.owesCopy {
			changes = usage.Changes{Users: board.Usage(), Waiting: board.Pending()}
		} else if now == f.told && changes.IsEmpty() {
			return
		}
		update := wire.QueueUpdate{
			Source: f.source, Epoch: f.epoch, Progress: now,
			Reset: f.owesCopy, Users: changes.Users, Gone: changes.Gone,
		}
		f.told = now
		f.owesCopy = false

		parts := wire.Parts(changes.Waiting)
		for i, part := range parts {
			f.serial++
			update.Serial = f.serial
			update.More = i < len(parts)-1
			for _, waiting := range part {
				update.Waiting = append(update.Waiting, *waiting)
			}
			if !yield(update) {
				return
			}
			update.Waiting = update.Waiting[:0] // so that only one part's jobs are ever copied
			// These go with the first part alone.
			update.Reset = false
			update.Users = nil
			update.Gone = nil
		}
	}
}
