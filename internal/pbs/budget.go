package pbs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	// A connection holds its privileged port for a minute after it closes.
	portHeld = 61 * time.Second
	// The lock is held for microseconds, so one that outlasts this belongs to a frozen process.
	lockTimeout  = 100 * time.Millisecond
	budgetFormat = "v1 %20d\n"
)

// budget is a token bucket whose whole state is the time at which it will be full again.
// That time is kept in a file, so that processes share it and a restart does not refill it.
//
// A quarter of a minute's calls can be made at once, and the others come evenly. So no minute
// holds more than the limit, and a burst is never followed by a long silence.
type budget struct {
	file     string
	interval time.Duration // in which one call is earned
	capacity time.Duration // the burst, in intervals
	now      func() time.Time

	mu   sync.Mutex
	full time.Time // used when there is no file
}

func newBudget(options Options) *budget {
	limit := options.CallsPerMinute
	burst := max(1, limit/4)
	b := &budget{interval: portHeld / time.Duration(max(1, limit-burst)), now: time.Now}
	b.capacity = time.Duration(burst) * b.interval
	if options.StateDir != "" {
		// Named for the installation, so that a trial with stand-in commands spends nothing of the real one's.
		installation := crc32.ChecksumIEEE([]byte(filepath.Clean(options.Exec)))
		b.file = filepath.Join(options.StateDir, fmt.Sprintf("budget-%08x", installation))
	}
	return b
}

// UntilSpare says how long it is until a call can be made that leaves a fraction of the burst,
// from 0 to 1, for more urgent ones. It spends nothing.
func (c *Client) UntilSpare(reserve float64) (time.Duration, error) {
	return c.budget.consult(reserve, false)
}

// PollInterval is how often something may be asked again and again, so that
// this takes a small part of the budget however low that is set.
func (c *Client) PollInterval() time.Duration {
	return max(5*time.Second, 20*c.budget.interval)
}

func (b *budget) take(ctx context.Context) error {
	for {
		wait, err := b.consult(0, true)
		if wait == 0 || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (b *budget) consult(reserve float64, spend bool) (wait time.Duration, err error) {
	err = b.update(func(full time.Time) time.Time {
		now := b.now()
		// The upper bound forgives a clock that was set back.
		debt := min(max(full.Sub(now), 0), max(b.capacity, portHeld))
		allowed := time.Duration((1 - reserve) * float64(b.capacity-b.interval))
		wait = max(debt-allowed, 0)
		if wait == 0 && spend {
			debt += b.interval
		}
		return now.Add(debt)
	})
	if err != nil {
		return 0, fmt.Errorf("keeping the budget of calls to PBS (state_dir says where): %w", err)
	}
	return wait, nil
}

func (b *budget) update(change func(full time.Time) time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file == "" {
		b.full = change(b.full)
		return nil
	}
	file, err := b.open()
	if err != nil {
		return err
	}
	defer file.Close()
	tryToLock(file)
	text, err := io.ReadAll(io.LimitReader(file, 64))
	if err != nil {
		return err
	}
	var full int64
	_, _ = fmt.Sscanf(string(text), "v1 %d", &full) // a new or damaged file is a full bucket
	changed := change(time.Unix(0, full))
	_, err = file.WriteAt(fmt.Appendf(nil, budgetFormat, changed.UnixNano()), 0)
	return err
}

// tryToLock may fail. Going on without the lock can lose count of one call, but waiting could stop them all.
func tryToLock(file *os.File) {
	deadline := time.Now().Add(lockTimeout)
	for time.Now().Before(deadline) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// open keeps ordinary users out, even as readers, since a reader could take the lock.
func (b *budget) open() (*os.File, error) {
	dir := filepath.Dir(b.file)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o002 != 0 {
		return nil, config.Invalid("any user can write to %s; choose a folder of qstream's own", dir)
	}
	file, err := os.OpenFile(b.file, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return os.OpenFile(b.file, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	}
	if err != nil {
		return nil, err
	}
	// The producer runs as root, and the sink perhaps as the folder's owner.
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // if this is refused, the sink names the file in its error
	}
	return file, nil
}
