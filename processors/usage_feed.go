package processors

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

const (
	usageRefresh = 5 * time.Minute
	idleRepeats  = time.Hour
)

// usageFeed decides what to write to the usage topic for one source.
//
// A processor that was frozen, and wakes after its partition has moved, can write stale usage
// after its successor's. Compaction would make that the last word. So all usage is written again
// at each usageRefresh. The board forgets users who hold nothing, so their zeros are repeated from
// here, for idleRepeats.
type usageFeed struct {
	refreshed time.Time
	idleSince map[string]time.Time
}

// due returns the usage to write now, given the users who have changed.
func (f *usageFeed) due(board *usage.Board, changed []job.Usage, now time.Time) []job.Usage {
	for _, user := range changed {
		if user.IsIdle() {
			f.idleSince[user.User] = now
		} else {
			delete(f.idleSince, user.User)
		}
	}
	if now.Sub(f.refreshed) <= usageRefresh {
		return changed
	}
	f.refreshed = now

	all := board.Usage()
	// A user with only held jobs is idle but still on the board, and can leave it with no further change.
	isOnBoard := make(map[string]bool, len(all))
	for _, user := range all {
		isOnBoard[user.User] = true
	}
	for name, since := range f.idleSince {
		if !isOnBoard[name] {
			all = append(all, job.Usage{User: name, Resources: map[string]float64{}})
		}
		if now.Sub(since) >= idleRepeats {
			delete(f.idleSince, name)
		}
	}
	return all
}
