package statement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
)

// runLine is a run as it stood at the period's end, so that it reads the same once the run is over.
type runLine struct {
	payer                                      []string
	cluster, jobID, name, user, project, queue string
	outcome                                    job.Outcome
	// cpus are those that it began with.
	cpus float64
	// start is the run's own, and billed is its time in the period.
	start    int64
	billed   job.Span
	charges  job.Charges
	unpriced error
}

func (s *Statement) runLineOf(row *report.Row, part *report.Part) runLine {
	run := part.Run
	line := runLine{
		payer:    row.Values,
		cluster:  run.Source.Cluster,
		jobID:    strings.Clone(job.ShortID(run.JobID)),
		name:     strings.Clone(run.Attrs.Get("jobname")),
		user:     strings.Clone(run.Attrs.Get("user")),
		project:  strings.Clone(run.Attrs.Get("project")),
		cpus:     run.Phases[0].CPUs,
		queue:    strings.Clone(run.Queue),
		outcome:  run.Outcome,
		start:    run.Start,
		billed:   run.Span().Overlap(part.Within),
		charges:  part.Bill.Charges,
		unpriced: part.Bill.Unpriced,
	}
	if s.Outlasts(run) {
		line.outcome = job.StillRunning
	}
	return line
}

func compareRuns(a, b runLine) int {
	return cmp.Or(
		slices.Compare(a.payer, b.payer),
		cmp.Compare(a.start, b.start),
		cmp.Compare(a.cluster, b.cluster),
		cmp.Compare(a.jobID, b.jobID),
		cmp.Compare(a.billed.To, b.billed.To),
	)
}
