package opensearch

import (
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestARewindGoesBackByOneToTwoWindows(t *testing.T) {
	t.Parallel()
	began := time.Now()
	// One document comes each second, so offsets are seconds.
	for swappedAt := range int64(100) {
		c := newCursor(0, began)
		for second := range swappedAt + 1 {
			c.next = second
			c.advanceMarks(began.Add(time.Duration(second) * time.Second))
		}
		c.rewind()
		if back := swappedAt - c.next; back < min(15, swappedAt) || back > 32 {
			t.Errorf("a swap after %d s went back by %d s", swappedAt, back)
		}
	}
}

func TestASecondSwapGoesBackAsFarAsTheFirst(t *testing.T) {
	t.Parallel()
	began := time.Now()
	c := &cursor{next: 30, olderMark: 10, newerMark: 20, markedAt: began}
	c.rewind()
	c.advanceMarks(began.Add(16 * time.Second))
	c.rewind()
	testenv.Equal(t, "the offset", c.next, 10)
}

func TestAnAliasIsWatchedUntilACheckHasComeAfterTheWindow(t *testing.T) {
	t.Parallel()
	written := time.Now()
	for _, c := range []struct {
		what         string
		checked, now time.Duration
		due          bool
	}{
		{"just checked", 0, 100 * time.Millisecond, false},
		{"within the window", time.Second, 2 * time.Second, true},
		{"after a stall", time.Second, time.Hour, true},
		{"idle", 16 * time.Second, time.Hour, false},
	} {
		index := target{writtenAt: written, checkedAt: written.Add(c.checked)}
		testenv.Equal(t, c.what, index.isDue(written.Add(c.now)), c.due)
	}
}
