package gate

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// An acknowledgement lasts this long from the producer's latest mark, which allows for one late mark. Going by
// the mark, and not by the sink's clock, opens the gate as soon for a dead producer or broker as for a dead sink.
const lifetime = 5 * wire.MarkInterval / 2

// keeperState says whether cycles wait for this sink.
type keeperState int

const (
	// withdrawn is the state until the sink has first caught up, and again whenever it stands by. It may have
	// thousands of jobs to rank then, and would make every cycle time out. Any acknowledgement in the folder
	// is another sink's, and is left alone.
	withdrawn keeperState = iota
	// acknowledging means that the acknowledgement in the folder is this sink's.
	acknowledging
)

// Keeper is the sink's side of the gate. It belongs to one goroutine.
type Keeper struct {
	dir   Dir
	state keeperState
	// written is the latest acknowledgement while acknowledging.
	written Acknowledgement
}

// NewKeeper creates the folder if need be, and leaves the gate open.
func NewKeeper(dir Dir) (*Keeper, error) {
	if err := os.MkdirAll(string(dir), 0o755); err != nil {
		return nil, config.Invalid("gate.dir: %w", err)
	}
	if err := dir.Check(); err != nil {
		return nil, err
	}
	if err := unix.Access(string(dir), unix.W_OK); err != nil {
		const remedy = "run chown on it, or choose another folder"
		return nil, config.Invalid("gate.dir: the sink cannot write to %s (%w); %s", dir, err, remedy)
	}
	return &Keeper{dir: dir}, nil
}

// Acknowledge says that the rungs are right for all that has been processed.
func (k *Keeper) Acknowledge(progress wire.Progress) error {
	at := progress.Position
	return k.publish(Acknowledgement{Log: at.Name, Offset: at.Offset, Expires: progress.Current.Add(lifetime)})
}

// Renew says that the sink is at work, so that cycles go on waiting for it.
func (k *Keeper) Renew(progress wire.Progress) error {
	if k.state == withdrawn {
		return nil
	}
	renewed := k.written
	renewed.Expires = progress.Current.Add(lifetime)
	return k.publish(renewed)
}

func (k *Keeper) publish(next Acknowledgement) error {
	if k.state == acknowledging && next == k.written {
		return nil
	}
	if err := write(k.dir, acknowledgementFile, next); err != nil {
		return fmt.Errorf("cannot write to gate.dir, so the gate is open: %w", err)
	}
	k.state = acknowledging
	k.written = next
	return nil
}

// Open withdraws the acknowledgement, so that no cycle waits.
func (k *Keeper) Open() {
	if k.state == acknowledging {
		_ = os.Remove(filepath.Join(string(k.dir), acknowledgementFile)) // if it stays, it expires
		k.state = withdrawn
	}
}
