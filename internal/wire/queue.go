package wire

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// QueueUpdate is a message of the queue topic: a change to a source's usage and waiting jobs.
//
// A reader never needs the topic's history. It starts at the end and asks for
// a whole copy with Notice.Resend, and asks again whenever it misses an update.
type QueueUpdate struct {
	job.Source
	// Epoch is new each time a processor takes over the source, and Serial counts its updates.
	Epoch  string `json:"epoch"`
	Serial int64  `json:"serial"`
	// Reset begins a whole copy. More says that the change goes on in the next update.
	Reset bool `json:"reset,omitempty"`
	More  bool `json:"more,omitempty"`

	Progress Progress    `json:"progress"`
	Users    []job.Usage `json:"users,omitempty"`
	// Waiting has the queued and held jobs that are new or changed. Gone has the ids of those that wait no longer.
	Waiting []job.Live `json:"waiting,omitempty"`
	Gone    []string   `json:"gone,omitempty"`
	// Overspent is there if it has changed, and in a whole copy.
	Overspent *policy.Overspent `json:"overspent,omitempty"`
	// Freed replaces the last.
	Freed []policy.Room `json:"freed,omitempty"`
}

// Progress says how far a source's log has been processed.
type Progress struct {
	Stream string `json:"stream"`
	Seq    int64  `json:"seq"`
	// Position is the end of what has been read of the newest file.
	Position job.Position `json:"position"`
	// Current is the latest time, by the controller's clock, up to which the whole log has been processed.
	Current time.Time `json:"current"`
	// Snapshot is when the latest snapshot that was applied was taken.
	Snapshot time.Time `json:"snapshot"`
	// Budgeted is the time up to which Overspent goes by the source's log.
	Budgeted time.Time `json:"budgeted,omitzero"`
	// Starts counts runs that began. UnfairStarts counts those among them that began
	// while somebody who holds less for their share had a job queued.
	Starts       int64 `json:"starts"`
	UnfairStarts int64 `json:"unfair_starts"`
	// These count those among them that began in the hour before Current.
	HoursStarts       int64 `json:"hours_starts,omitempty"`
	HoursUnfairStarts int64 `json:"hours_unfair_starts,omitempty"`
}

// IsCurrent tells the present from history: from a log that is still being read in, or a pipeline
// that has stopped. A producer marks the end of its log every second, so this allows for two late marks.
func (p *Progress) IsCurrent(now time.Time) bool { return now.Sub(p.Current) < 3*MarkInterval }
