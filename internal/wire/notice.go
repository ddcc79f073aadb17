package wire

import (
	"encoding/json"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// MarkInterval is how often a producer that has nothing left to send says so.
const MarkInterval = time.Second

// Notice is a message of the snapshots topic: what a controller tells the
// processor that is not in the log. It has one of Mark, Snapshot, Resend and Check.
type Notice struct {
	job.Source
	Mark     *Mark         `json:"mark,omitempty"`
	Snapshot *SnapshotPart `json:"snapshot,omitempty"`
	// Resend asks for the whole queue.
	Resend bool `json:"resend,omitempty"`
	// Check comes from any stage, and is for all of them.
	Check *Check `json:"check,omitempty"`
}

// Mark says that at Time the newest file ended at Position, and that Kafka has all of it.
// It is how readers tell the present from history.
type Mark struct {
	Time     time.Time    `json:"time"`
	Position job.Position `json:"position"`
}

// SnapshotPart is a piece of the server's list of jobs. An empty list is one part with no jobs.
type SnapshotPart struct {
	// Mark is from just before the listing, and the same in every part.
	Mark
	Part  int        `json:"part"` // from 0
	Parts int        `json:"parts"`
	Jobs  []job.Live `json:"jobs"`
	// ReleasedOnSuspend is the server's restrict_res_to_release_on_suspend.
	ReleasedOnSuspend []string `json:"released_on_suspend,omitempty"`
}

type versioned[T any] struct {
	Version int64 `json:"version"`
	Body    T     `json:"body"`
}

// Encode gives a private message its format version.
func Encode[T any](message T) ([]byte, error) {
	return json.Marshal(versioned[T]{Version, message})
}

// Decode reads what Encode wrote. A newer version is reported even if the body could not be read:
// a later release may have changed its types, and a reader skips what is merely unreadable.
func Decode[T any](data []byte) (T, error) {
	var message versioned[T]
	err := json.Unmarshal(data, &message)
	if message.Version > Version {
		err = NewerFormatError{message.Version}
	}
	return message.Body, err
}
