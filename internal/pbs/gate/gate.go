// Package gate holds the scheduler's cycle until the rungs are current.
//
// A cycle first runs each server_dyn_res program of sched_config, and only then reads the nodes and the
// jobs. The gate is such a program. It waits until the sink has acted on all of the accounting log, and the
// server is free to take the sink's alters meanwhile. Nothing is ever rejected or restarted, so whatever
// becomes of qstream, the worst that the gate can do is to make a cycle a second late.
//
// The two sides share nothing but files in gate.dir: the sink writes an Acknowledgement,
// and the gate a Passage for each scheduler, by which a Monitor sees that it works.
package gate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
)

// Dir is the folder gate.dir.
type Dir string

// An earlier gate was a hook that deferred starts on a file called "acknowledged". It stays
// on the server until setup removes it, so that name must not be used again.
const acknowledgementFile = "current.json"

// Acknowledgement says that the rungs are right for the log up to some place.
type Acknowledgement struct {
	// Log is the name of the newest file, or empty if there is none yet.
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
	// Expires is when the sink is taken for dead, unless it has written another.
	Expires time.Time `json:"expires"`
}

// IsValid reports whether a sink stands behind the acknowledgement.
// One from the far future predates a step of the clock.
func (a Acknowledgement) IsValid(now time.Time) bool {
	return now.Before(a.Expires) && a.Expires.Sub(now) < 2*lifetime
}

// Acknowledgement returns the sink's latest, or one that is not valid.
func (d Dir) Acknowledgement() Acknowledgement {
	return read[Acknowledgement](d, acknowledgementFile)
}

// Outcome is how a cycle got through the gate.
type Outcome string

// The outcomes of a wait.
const (
	// Current means that the cycle saw current rungs.
	Current Outcome = "current"
	// TimedOut means that the sink was alive, but too slow.
	TimedOut Outcome = "timed_out"
	// Open means that no sink was there to wait for.
	Open Outcome = "open"
)

// Passage describes a scheduler's latest cycle.
type Passage struct {
	Time   time.Time     `json:"time"`
	Waited time.Duration `json:"waited_ns"`
	// Recent has the outcomes of the last few cycles, this one first.
	Recent []Outcome `json:"recent"`
}

// Outcome is that of the latest cycle, or empty if there has been none.
func (p Passage) Outcome() Outcome {
	if len(p.Recent) == 0 {
		return ""
	}
	return p.Recent[0]
}

// Passage returns a scheduler's latest, or the zero value.
func (d Dir) Passage(scheduler string) Passage { return read[Passage](d, passageFile(scheduler)) }

func passageFile(scheduler string) string { return "passage." + scheduler + ".json" }

const formatVersion = 1

type versioned[T any] struct {
	Version int `json:"version"`
	Body    T   `json:"body"`
}

// read takes a file that is absent, damaged or of another version for one that says nothing.
func read[T any](d Dir, name string) (nothing T) {
	data, err := os.ReadFile(filepath.Join(string(d), name))
	if err != nil {
		return nothing
	}
	var file versioned[T]
	if json.Unmarshal(data, &file) != nil || file.Version != formatVersion {
		return nothing
	}
	return file.Body
}

// write replaces a file in one step. It follows no link, since the gate runs as root in the sink's folder.
func write[T any](d Dir, name string, body T) error {
	file, err := os.CreateTemp(string(d), ".new-")
	if err != nil {
		return err
	}
	err = fill(file, versioned[T]{formatVersion, body})
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(string(d), name))
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one that matters
	}
	return err
}

// fill writes a new file, lets everyone read it, and closes it.
func fill(file *os.File, content any) error {
	defer file.Close() // after a failure
	if err := json.NewEncoder(file).Encode(content); err != nil {
		return err
	}
	if err := file.Chmod(0o644); err != nil {
		return err
	}
	return file.Close()
}

// Check refuses a folder that ordinary users could write to, or swap for one of their own.
func (d Dir) Check() error {
	const remedy = "run chmod go-w on it, or choose another folder"
	for path := string(d); ; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return config.Invalid("gate.dir: %w", err)
		}
		mode := info.Mode()
		isShared := path == string(d) && mode&0o022 != 0
		isSwappable := mode&0o002 != 0 && mode&os.ModeSticky == 0
		if isShared || isSwappable {
			return config.Invalid("gate.dir: other users can write to %s; %s", path, remedy)
		}
		if path == filepath.Dir(path) {
			return nil
		}
	}
}
