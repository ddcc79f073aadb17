package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Outlasts reports whether a run was still going when the period ended, whatever has become of it since.
func (r *Report) Outlasts(run *job.Run) bool {
	return run.Outcome == job.StillRunning || run.Booked() >= r.Span().To
}

// outlasting counts such runs. It names the oldest, since one whose end the log has lost looks just like them.
type outlasting struct {
	runs        int64
	oldest      string
	oldestStart int64
}

func (o *outlasting) add(run *job.Run) {
	o.runs++
	name := job.ShortID(run.JobID) + " of " + run.Source.Cluster
	if o.runs == 1 || cmp.Or(cmp.Compare(run.Start, o.oldestStart), cmp.Compare(name, o.oldest)) < 0 {
		o.oldest = name
		o.oldestStart = run.Start
	}
}

func (o *outlasting) remarks(zone *time.Location) []string {
	if o.runs == 0 {
		return nil
	}
	const format = "Runs that were still going at the end, and count up to it: %d. The oldest, job %s, began on %s."
	return []string{fmt.Sprintf(format, o.runs, o.oldest, time.Unix(o.oldestStart, 0).In(zone).Format(time.DateOnly))}
}
