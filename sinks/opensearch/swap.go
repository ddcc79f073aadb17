package opensearch

import "time"

// Until a replay swaps its index in, the sink writes to the old one, and the replay then adds those last runs to the
// new one. If it is killed just after the swap, nobody does, and the sink has committed them. So for swapWindow after
// each write the sink looks at the alias every swapInterval, and if that has moved, it reads the last runs again.
const (
	swapWindow   = 15 * time.Second
	swapInterval = 500 * time.Millisecond
)

// cursor is a worker's place in its partition, and the place to which it goes back after a swap.
//
// Two marks take turns, so that the older is always from at least swapWindow ago. With one mark,
// a swap just after it had moved would go back by nothing.
type cursor struct {
	next                 int64
	olderMark, newerMark int64
	markedAt             time.Time
}

func newCursor(offset int64, now time.Time) *cursor {
	return &cursor{next: offset, olderMark: offset, newerMark: offset, markedAt: now}
}

// advanceMarks moves the marks on, if the newer one has become old enough.
func (c *cursor) advanceMarks(now time.Time) {
	if now.Sub(c.markedAt) <= swapWindow {
		return
	}
	c.olderMark = c.newerMark
	c.newerMark = c.next
	c.markedAt = now
}

// rewind goes back to before all that was written in the last swapWindow.
func (c *cursor) rewind() {
	c.next = c.olderMark
	c.newerMark = c.olderMark
}
