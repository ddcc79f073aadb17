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
	told   outlook
	// owesCopy is set at the start, and when a reader has asked for the whole queue.
	owesCopy bool
}

// queueMessage is an encoded update.
type queueMessage struct {
	value []byte
	more  bool
	// leftOut is the update as it was, if its one job or user was too large and has been taken out.
	leftOut []byte
}

// messages yields what brings the readers up to date, in pieces that are no longer than room.
func (f *queueFeed) messages(
	board *usage.Board, changes usage.Changes, now outlook, room int,
) iter.Seq[queueMessage] {
	return func(yield func(queueMessage) bool) {
		for update := range f.updates(board, changes, now) {
			if !f.encode(update, room, yield) {
				return
			}
		}
	}
}

// encode numbers an update, or its pieces. Each number is sent, since readers take a gap for a loss.
func (f *queueFeed) encode(update wire.QueueUpdate, room int, yield func(queueMessage) bool) bool {
	update.Serial = f.serial + 1
	message := queueMessage{more: update.More}
	message.value, _ = wire.Encode(update) // its numbers are finite
	if update.MustSplit(len(message.value), room) {
		first, second := update.Halves()
		return f.encode(first, room, yield) && f.encode(second, room, yield)
	}
	if len(message.value) > room {
		message.leftOut = message.value
		update.Users = nil
		update.Gone = nil
		update.Waiting = nil
		update.Overspent = nil
		message.value, _ = wire.Encode(update)
	}
	f.serial++
	return yield(message)
}

// updates yields the changes in parts of a rough size, not yet numbered. Each is valid until the next.
func (f *queueFeed) updates(board *usage.Board, changes usage.Changes, now outlook) iter.Seq[wire.QueueUpdate] {
	return func(yield func(wire.QueueUpdate) bool) {
		if f.owesCopy {
			changes = usage.Changes{Users: board.Usage(), Waiting: board.Pending()}
		} else if now.isSame(f.told) && changes.IsEmpty() {
			return
		}
		update := wire.QueueUpdate{
			Source: f.source, Epoch: f.epoch, Progress: now.progress, Freed: now.freed,
			Reset: f.owesCopy, Users: changes.Users, Gone: changes.Gone,
		}
		if f.owesCopy && len(now.overspent.Values) > 0 || !now.overspent.Equal(f.told.overspent) {
			update.Overspent = &now.overspent
		}
		f.told = now
		f.owesCopy = false

		parts := wire.Parts(changes.Waiting)
		for i, part := range parts {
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
			update.Overspent = nil
		}
	}
}
