// Package shortfall keeps what a total may lack, so that whoever shows the total can say so beside it.
package shortfall

import (
	"errors"
	"fmt"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Shortfall is filled in by whatever reads the logs, and then by whatever sums their runs.
// The zero value lacks nothing.
type Shortfall struct {
	// InTopic says that the logs were read from the raw topic, and not from files.
	InTopic bool
	Skipped []File
	// Rejected counts the lines that could not be read, and Deleted those that Kafka has dropped from the raw topic.
	Rejected, Deleted int64
	// Unreadable counts the documents adopted from EDH that describe no run.
	Unreadable int64
	// Logged has the days that have a log. Of those that have none, only the ones in Period are missed.
	Logged Calendar
	Period Period
	// IsSplit says that the total is of all the time used in Period, so that the logs must cover all of that.
	// IsNotOver says that some of that time is still to come.
	IsSplit, IsNotOver bool
	// Unpriced counts the runs without a cost.
	Unpriced int64
	// Unmatched has a sentence for each field or value that was asked for, and that no run has.
	Unmatched []string
	// Overdue counts the runs that are taken to be still going, though their walltime ran out long ago.
	Overdue int64
	// Misapplied counts the rates and factors that most likely fail to apply by mistake.
	Misapplied int64
	// Unlabelled counts the runs that a filter on a label has left out, because the label's sheet lacks them.
	Unlabelled int64
}

// File is one that was passed over, though it may hold records.
type File struct {
	Path string
	Why  error
}

// Err says in one line all that is lacking. It is nil if nothing is.
func (s *Shortfall) Err() error {
	var parts []string
	count := func(what string, n int64) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", what, n))
		}
	}
	count("skipped files", int64(len(s.Skipped)))
	count("rejected lines", s.Rejected)
	count("lines deleted from the raw topic", s.Deleted)
	count("unreadable adopted documents", s.Unreadable)
	for _, source := range s.Logged.Sources() {
		if gaps := s.Logged.Gaps(source, s.Period); len(gaps) > 0 {
			parts = append(parts, fmt.Sprintf("days without a log%s: %s", s.of(source), gaps))
		}
		if s.lacksAnEnd(source) {
			parts = append(parts, fmt.Sprintf("the logs%s cover only %s", s.of(source), s.Logged.Span(source)))
		}
	}
	if s.IsNotOver {
		parts = append(parts, "the period is not over")
	}
	if s.Logged.Misses(s.Period) {
		parts = append(parts, "no day of the period has a log")
	}
	count("unpriced runs", s.Unpriced)
	count("fields or values that no run has", int64(len(s.Unmatched)))
	count("runs without an end long after their walltime", s.Overdue)
	count("rates or factors that cannot apply", s.Misapplied)
	count("runs left out for lack of a label", s.Unlabelled)
	if len(parts) == 0 {
		return nil
	}
	return errors.New(strings.Join(parts, "; "))
}

// lacksAnEnd reports whether a split period reaches beyond a source's logs. The raw topic also has the
// clusters of other times, which nobody has asked for.
func (s *Shortfall) lacksAnEnd(source job.Source) bool {
	isOfOtherTimes := s.InTopic && !s.Logged.Touches(source, s.Period)
	return s.IsSplit && !isOfOtherTimes && !s.Logged.Spans(source, s.Period)
}
