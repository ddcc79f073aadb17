package shortfall

import (
	"fmt"

	"github.com/qstream-hpc/qstream/internal/job"
)

const filesShown = 10

// Remarks has a line for each thing that is lacking, but for the unpriced runs and the tariff's rules.
// It also says where the period reaches beyond the logs. Unless it is split, that is no part of
// [Shortfall.Err], since this month has no log of its last day yet, and a new cluster none of its first.
func (s *Shortfall) Remarks() (remarks []string) {
	for _, file := range s.Skipped[:min(len(s.Skipped), filesShown)] {
		remarks = append(remarks, fmt.Sprintf("Skipped %q: %v.", file.Path, file.Why))
	}
	count := func(what string, n int64) {
		if n > 0 {
			remarks = append(remarks, fmt.Sprintf("%s: %d.", what, n))
		}
	}
	count("Further skipped files", int64(len(s.Skipped)-filesShown))
	count("Rejected lines", s.Rejected)
	count("Oldest lines that Kafka has deleted from the raw topic", s.Deleted)
	count("Unreadable documents adopted from EDH", s.Unreadable)
	count("Runs that count as still going, though the log has no end long after their walltime", s.Overdue)
	count("Runs that are left out for lack of a label", s.Unlabelled)
	if s.IsNotOver {
		remarks = append(remarks, "The period is not over.")
	}
	for _, source := range s.Logged.Sources() {
		remarks = append(remarks, s.remarksOnDays(source)...)
	}
	return append(remarks, s.Unmatched...)
}

func (s *Shortfall) remarksOnDays(source job.Source) (remarks []string) {
	of := s.of(source)
	if gaps := s.Logged.Gaps(source, s.Period); len(gaps) > 0 {
		remarks = append(remarks, fmt.Sprintf("Days without a log%s: %s.", of, gaps))
		if !s.InTopic { // an empty file has no line to send there
			const remedy = "If the server was idle or down on a day, say so with an empty file among the logs: touch "
			remarks = append(remarks, remedy+gaps[0].First.Format("20060102"))
		}
	}
	if !s.Logged.Spans(source, s.Period) {
		const format = "The period reaches beyond the logs%s, which cover %s."
		remarks = append(remarks, fmt.Sprintf(format, of, s.Logged.Span(source)))
	}
	if s.IsSplit {
		remarks = append(remarks, s.remarksOnLongRuns(source)...)
	}
	return remarks
}

// remarksOnLongRuns is about the runs that reach beyond the logs.
func (s *Shortfall) remarksOnLongRuns(source job.Source) (remarks []string) {
	logged := s.Logged.Span(source)
	asked := s.Logged.asked(source, s.Period)
	if logged.Last < asked.Last && !s.IsNotOver {
		const format = "It may also be too high: runs%s that were going on %s count as if none had ended since."
		remarks = append(remarks, fmt.Sprintf(format, s.of(source), logged.Last))
	}
	if logged.First == asked.First && !s.Period.From.IsZero() && !s.InTopic {
		const format = "No log%s is from before the period, so a run that began earlier and has not ended is missing."
		remarks = append(remarks, fmt.Sprintf(format, s.of(source)))
	}
	return remarks
}

// of names a source in a sentence. Files are mostly all of one.
func (s *Shortfall) of(source job.Source) string {
	if !s.InTopic && len(s.Logged.sources) == 1 {
		return ""
	}
	return " of " + source.String()
}
