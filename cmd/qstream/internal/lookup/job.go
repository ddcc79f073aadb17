// Package lookup answers "what about my job?" from its records, and from the queue if it waits.
// The job command and the API give the same answer, the one as text (text.go) and the other as JSON.
package lookup

import "time"

// The states of a job, beside those of job.State.
const (
	Finished = "finished"
	// Gone jobs have left the server without a run, or without a word in the log.
	Gone = "gone"
)

// Job is all that is known of one. Its times are in the site's zone.
type Job struct {
	Cluster   string    `json:"cluster"`
	Scheduler string    `json:"scheduler"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	User      string    `json:"user"`
	Group     string    `json:"group"`
	Project   string    `json:"project"`
	Queue     string    `json:"queue"`
	Submitted time.Time `json:"submitted,omitzero"`
	State     string    `json:"state"`
	// Summary says in a sentence where the job stands.
	Summary string `json:"summary"`

	Waiting *Waiting `json:"waiting,omitempty"`
	Array   *Array   `json:"array,omitempty"`
	// Runs are the oldest first. Of a whole array, they are only the first few that did not complete.
	Runs []Run `json:"runs"`
	// Cost is that of all runs so far. It is nil if all are unpriced.
	Cost     *float64 `json:"cost"`
	Unpriced int      `json:"unpriced"`
	Currency string   `json:"currency"`

	// Others have had the same number, earlier or in another cluster.
	Others []Other  `json:"others"`
	Notes  []string `json:"notes"`
}

// Waiting says why a job has not started.
type Waiting struct {
	// Requested is what it asked for when it was queued, as the log spells that.
	Requested string `json:"requested"`
	// Place is among the Of jobs that could start, from 1. It is 0 for a job that is held.
	Place int `json:"place"`
	Of    int `json:"of"`
	// Rung is nil for a job that has none. OwnerPriority is nil where no nodes have owners.
	Rung          *int `json:"rung"`
	OwnerPriority *int `json:"owner_priority"`
	// Holder has Held of the Measure, and is due Share.
	Holder  string  `json:"holder"`
	Measure string  `json:"measure"`
	Held    float64 `json:"held"`
	Share   float64 `json:"share"`
	// OwnAhead counts the user's own jobs that start before this one, and HoldersAhead all of the holder's.
	OwnAhead     int  `json:"own_ahead"`
	HoldersAhead int  `json:"holder_ahead"`
	IsOverBudget bool `json:"over_budget"`
	// Reasons say all that in sentences.
	Reasons []string `json:"reasons"`

	// Comment and EstimatedStart are the scheduler's own, as they were at CommentedAt.
	Comment        string    `json:"comment,omitempty"`
	EstimatedStart time.Time `json:"estimated_start,omitzero"`
	CommentedAt    time.Time `json:"commented_at,omitzero"`
}

// Run is one attempt.
type Run struct {
	RunID   string `json:"run_id"`
	JobID   string `json:"job_id"`
	Outcome string `json:"outcome"`
	// Summary says the outcome in words.
	Summary string `json:"summary"`
	// End is absent while the run goes on.
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	Seconds int64     `json:"seconds"`
	Waited  *int64    `json:"waited_seconds"`
	Hosts   []string  `json:"hosts"`

	Cost     *float64 `json:"cost"`
	Unpriced string   `json:"unpriced_reason,omitempty"`
	Charges  []Charge `json:"charges"`
	Use      []Use    `json:"use"`
	// Remarks say why a charge's quantity is not simply the run's time.
	Remarks []string `json:"remarks"`

	isSuspended, isOverdue bool
}

// Charge is one line of a bill.
type Charge struct {
	Item     string  `json:"item"`
	Quantity float64 `json:"quantity"`
	Rate     float64 `json:"rate"`
	Amount   float64 `json:"amount"`
}

// Use compares what was used of a resource with what was requested. Either is nil if the log does not tell.
type Use struct {
	// Resource is "cpu" or "walltime", both in seconds, or "memory" in bytes.
	Resource  string   `json:"resource"`
	Used      *float64 `json:"used"`
	Requested *float64 `json:"requested"`
}

// Array sums its subjobs up.
type Array struct {
	// Subjobs counts them by their state, or once they have ended by the outcome of their last run.
	Subjobs map[string]int `json:"subjobs"`
	Runs    int            `json:"runs"`
	Charges []Charge       `json:"charges"`
	Use     []Use          `json:"use"`
}

// Other is a job with the same number.
type Other struct {
	Cluster   string    `json:"cluster"`
	ID        string    `json:"id"`
	User      string    `json:"user"`
	Submitted time.Time `json:"submitted,omitzero"`
	State     string    `json:"state"`
}
