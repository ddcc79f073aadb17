// Package gate is the sink's side of the runjob hook in deploy/hooks/gate.py.
//
// They talk through two files in gate.dir. The sink writes "acknowledged": how far
// the log has been acted on. The hook writes "deferred" when it has put a start
// off, and the sink then wakes the scheduler.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// The hook ignores an acknowledgement that is three seconds old.
	heartbeat        = 500 * time.Millisecond
	doorbellInterval = 5 * time.Second
	// The hook can write its note just after the sink has looked for one.
	lookInterval = 50 * time.Millisecond
	// A cycle that has met the hook ends within milliseconds.
	cycleInterval = 2 * time.Millisecond
)

var errNoDoorbell = errors.New("the job in queue " + wire.DoorbellQueue + " that wakes the scheduler is gone, so the gate stays open; run qstream setup --gate --apply")

// Keeper tells the hook when the rungs are current. It belongs to one goroutine.
type Keeper struct {
	env     stage.Env
	dir     string
	client  *pbs.Client
	session *pbs.Session
	wakeUps prometheus.Counter

	doorbell string
	checked  time.Time
	problem  string
	// altered is when the first alter was made that a running cycle may have missed, or zero.
	altered time.Time
	// acknowledged is what the file says, or "" if there is none. answered is the hook's last note that was acted on.
	acknowledged  string
	written, rung time.Time
	answered      string
}

// NewKeeper leaves the gate open.
func NewKeeper(env stage.Env, client *pbs.Client, session *pbs.Session) (*Keeper, error) {
	dir := string(env.Config.Gate.Dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, config.Invalid("gate.dir: %w", err)
	}
	if err := CheckDir(dir); err != nil {
		return nil, err
	}
	var folder unix.Stat_t
	if err := unix.Stat(dir, &folder); err != nil || int(folder.Uid) != os.Geteuid() {
		return nil, config.Invalid("gate.dir: %s belongs to another account than the sink's; run chown on it, or choose another folder", dir)
	}
	return &Keeper{env: env, dir: dir, client: client, session: session, wakeUps: promauto.With(env.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "qstream_gate_wakeups_total", Help: "Deferred starts after which the sink woke the scheduler.",
	})}, nil
}

// CheckDir refuses a folder that ordinary users could write to, or swap for one of their own.
func CheckDir(dir string) error {
	for path := dir; ; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return config.Invalid("gate.dir: %w", err)
		}
		if mode := info.Mode(); path == dir && mode&0o022 != 0 || mode&0o002 != 0 && mode&os.ModeSticky == 0 {
			return config.Invalid("gate.dir: other users can write to %s; run chmod go-w on it, or choose another folder", path)
		}
		if path == filepath.Dir(path) {
			return nil
		}
	}
}

// NoteAlter says that a value was written which decides who starts next.
func (k *Keeper) NoteAlter() {
	if k.altered.IsZero() {
		k.altered = time.Now()
	}
}

// Open withdraws the acknowledgement, so that the hook defers nothing.
func (k *Keeper) Open() {
	if k.acknowledged != "" {
		_ = os.Remove(filepath.Join(k.dir, "acknowledged")) // if it stays, it expires
		k.acknowledged = ""
	}
}

// Acknowledge says that the rungs are right for the log up to a position. Contested says
// that several users wait. It returns when it wants to be called again.
func (k *Keeper) Acknowledge(ctx context.Context, at wire.Position, contested bool) time.Duration {
	wait, err := k.acknowledge(ctx, at, contested)
	if ctx.Err() != nil {
		return wait
	}
	k.env.Health.Set("gate", err)
	switch {
	case err != nil:
		if k.Open(); k.problem == "" {
			k.env.Log.Warn("the gate is open", "error", err)
		}
		k.problem = err.Error()
		return time.Second
	case k.problem != "":
		k.problem = ""
		k.env.Log.Info("the gate works again")
	}
	return wait
}

func (k *Keeper) acknowledge(ctx context.Context, at wire.Position, contested bool) (time.Duration, error) {
	if err := k.findDoorbell(ctx); err != nil {
		return 0, errors.Join(err, k.answer(ctx))
	}
	// A cycle that began before our alters has the old values. Acknowledging now would let its starts through.
	if !k.altered.IsZero() {
		state, err := k.session.ServerAttribute(ctx, "server_state")
		if err != nil {
			return 0, err
		}
		if state == "Scheduling" {
			return min(max(time.Since(k.altered)/10, cycleInterval), lookInterval), k.publish(k.acknowledged)
		}
		k.altered = time.Time{}
	}
	if at.Name == "" {
		return heartbeat, nil // there is no log yet
	}
	if err := k.publish(fmt.Sprintf("1 %s %t %d %s", k.doorbell, contested, at.Offset, at.Name)); err != nil {
		return 0, err
	}
	return lookInterval, k.answer(ctx)
}

func (k *Keeper) publish(text string) error {
	if text == "" || text == k.acknowledged && time.Since(k.written) < heartbeat {
		return nil
	}
	file := filepath.Join(k.dir, "acknowledged")
	if err := errors.Join(os.WriteFile(file+".new", []byte(text), 0o644), os.Rename(file+".new", file)); err != nil {
		return err
	}
	k.acknowledged, k.written = text, time.Now()
	return nil
}

// answer wakes the scheduler if the hook has deferred a start on an earlier acknowledgement.
func (k *Keeper) answer(ctx context.Context) error {
	file := filepath.Join(k.dir, "deferred")
	data, _ := os.ReadFile(file) // mostly there is none
	note := string(data)
	// If the woken cycle has started nothing, the hook would later take its note for a deferral that lasted.
	if note != "" && note == k.answered && time.Since(k.rung) > heartbeat {
		k.rung = time.Now()
		state, err := k.session.ServerAttribute(ctx, "server_state")
		if again, _ := os.ReadFile(file); err == nil && state != "Scheduling" && string(again) == note {
			err = os.Remove(file)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if note == "" || note == k.answered || k.doorbell != "" && strings.HasSuffix(note, "\n"+k.acknowledged) {
		return nil
	}
	if k.doorbell == "" {
		k.answered, k.rung = note, time.Now()
		return k.wakeWithoutDoorbell(ctx)
	}
	if err := k.session.Ring(ctx, k.doorbell); err != nil {
		k.doorbell, k.checked = "", time.Time{}
		return err
	}
	k.answered, k.rung = note, time.Now()
	k.wakeUps.Inc()
	return nil
}

// wakeWithoutDoorbell is the last resort, since it could cross with an administrator who turns scheduling off.
func (k *Keeper) wakeWithoutDoorbell(ctx context.Context) error {
	scheduling, err := k.session.ServerAttribute(ctx, "scheduling")
	if err == nil && scheduling == "True" {
		_, err = k.client.Run(ctx, "qmgr", "-c", "set server scheduling=true")
	}
	return err
}

func (k *Keeper) findDoorbell(ctx context.Context) error {
	if time.Since(k.checked) > doorbellInterval {
		parked, err := k.session.HasJobs(ctx, wire.DoorbellQueue)
		if !parked {
			k.doorbell = ""
		} else if k.doorbell == "" {
			err = k.selectDoorbell(ctx)
		}
		if err != nil {
			return err
		}
		k.checked = time.Now()
	}
	if k.doorbell == "" {
		return errNoDoorbell
	}
	return nil
}

func (k *Keeper) selectDoorbell(ctx context.Context) error {
	output, err := k.client.Run(ctx, "qselect", "-q", wire.DoorbellQueue, "-u", wire.DoorbellUser)
	if ids := strings.Fields(string(output)); err == nil && len(ids) > 0 {
		if err = pbs.CheckID(ids[0], k.env.Config.PBS.Server); err == nil {
			k.doorbell = ids[0]
		}
	}
	return err
}
