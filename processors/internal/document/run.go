// Package document turns a finished run into its priced job document.
package document

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	Deleted   Outcome = "deleted"
	Requeued  Outcome = "requeued"
	Lost      Outcome = "lost"
)

// Run is one attempt of a job, as the log tells it. Times are epoch seconds.
type Run struct {
	// ID is the run_id, and JobID the job's id as logged.
	ID      string
	JobID   string
	Outcome Outcome
	// Attrs are those of the closing record, or of S where that has none. They are valid UTF-8, and otherwise anything.
	Attrs accounting.Attrs
	// Start is as logged, even if it is 0 or after End. End is the record's end, or else its stamp.
	Start, End int64
	// EndUnknown marks a lost run whose End is only the last time that the log spoke of it. It is not priced.
	EndUnknown bool
	// Phases are there only if the job released nodes. They follow each other from Start to End.
	Phases []Phase
	// Suspensions lie between Start and End, in order.
	Suspensions []Span
}

// Span is a stretch of time.
type Span struct{ From, To int64 }

// Phase is a time in which a run held the same nodes.
type Phase struct {
	Span
	// Attrs give the phase's exec_host, exec_vnode and Resource_List.
	Attrs accounting.Attrs
}

// RunID is the identity of a run. The arguments are as logged, or empty. The formula is part of the stored format.
func RunID(source job.Source, jobID, ctime, start, runCount string) string {
	sum := sha256.Sum256([]byte(strings.Join([]string{source.Cluster, source.Scheduler, accounting.ShortID(jobID), ctime, start, runCount}, "\x00")))
	return hex.EncodeToString(sum[:16])
}
