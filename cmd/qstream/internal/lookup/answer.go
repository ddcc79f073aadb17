package lookup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Answer describes the job that is most likely meant. Seen has the sources whose queues have been looked in.
// Its error says why no job is known.
func (s *Search) Answer(seen []job.Source) (*Job, error) {
	var jobs []*Job
	for _, found := range s.stories {
		if found.mayHave(s.ID.Index) {
			jobs = append(jobs, s.describe(found, slices.Contains(seen, found.source)))
		}
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("no job %s is known: %s", s.ID, s.whyUnknown())
	}
	slices.SortStableFunc(jobs, s.likeliestFirst)
	answer := jobs[0]
	for _, other := range jobs[1:] {
		answer.Others = append(answer.Others, Other{
			Cluster: other.Cluster, ID: other.ID, User: other.User, Submitted: other.Submitted, State: other.State,
		})
	}
	answer.Notes = append(answer.Notes, s.doubtsOf(answer)...)
	return answer, nil
}

// mayHave reports whether the job can have a subjob of some index. Any has the empty one.
func (found *story) mayHave(index string) bool {
	switch {
	case index == "", len(found.runs) > 0 && indexOf(found.runs[0].JobID) == index:
		return true
	case found.indices != "":
		number, err := strconv.ParseInt(index, 10, 64)
		return err == nil && accounting.ArrayHas(found.indices, number)
	}
	return job.IsArrayParent(found.described.ID) || indexOf(found.described.ID) != ""
}

func (s *Search) likeliestFirst(a, b *Job) int {
	misfits := func(j *Job) (count int) {
		if !s.ID.fitsServer(j.ID) {
			count++
		}
		if s.isTooLate(j) {
			count++
		}
		return count
	}
	return cmp.Or(misfits(a)-misfits(b), b.Submitted.Compare(a.Submitted), cmp.Compare(a.Cluster, b.Cluster))
}

// isTooLate reports whether a job got its number after the time that is asked for.
func (s *Search) isTooLate(j *Job) bool {
	return !s.Submitted.IsZero() && !j.Submitted.Before(s.Submitted.Add(time.Second))
}

// doubtsOf says why the answer may be of another job than was meant, or lack something.
func (s *Search) doubtsOf(answer *Job) (doubts []string) {
	if !s.ID.fitsServer(answer.ID) {
		const format = "This is another server's job: no job %s of the server %s is known."
		doubts = append(doubts, fmt.Sprintf(format, s.ID, s.ID.Server))
	}
	if s.isTooLate(answer) {
		const format = "No job is known that had this number at %s. This is a later one."
		doubts = append(doubts, fmt.Sprintf(format, spell(s.Submitted.In(s.Zone))))
	}
	for _, reject := range s.rejects {
		const doubt = "A line of this job could not be read, so it may lack something: "
		doubts = append(doubts, doubt+wire.Describe(reject))
	}
	source := job.Source{Cluster: answer.Cluster, Scheduler: answer.Scheduler}
	if answer.State != Finished && answer.State != Gone && s.Short.Logged.Has(source) {
		if last := s.Short.Logged.Span(source).Last; last < shortfall.DayOf(s.Now.In(s.Zone))-1 {
			const format = "The logs end on %s. It may have ended since, and its time and cost are counted up to now."
			doubts = append(doubts, fmt.Sprintf(format, last.Format(time.DateOnly)))
		}
	}
	life := shortfall.Period{From: answer.Submitted}
	if answer.State == Finished && answer.Array == nil {
		life.To = answer.Runs[len(answer.Runs)-1].End
	}
	if gaps := s.gaps(source, life); len(gaps) > 0 {
		doubts = append(doubts, fmt.Sprintf("Its story may lack something. Days without a log: %s.", gaps))
	}
	return doubts
}

func (s *Search) gaps(source job.Source, period shortfall.Period) shortfall.Ranges {
	if !s.Short.Logged.Has(source) {
		return nil
	}
	return s.Short.Logged.Gaps(source, period)
}

func (s *Search) whyUnknown() string {
	if len(s.stories) > 0 {
		if indices := s.stories[len(s.stories)-1].indices; indices != "" {
			return fmt.Sprintf("the array %s has the subjobs %.80q", s.ID.Number, indices)
		}
		return fmt.Sprintf("job %s is no array", s.ID.Number)
	}
	if len(s.rejects) > 0 {
		return "its line was rejected: " + wire.Describe(s.rejects[0])
	}
	var logged []string
	for _, source := range s.Short.Logged.Sources() {
		if !s.Wants(source) {
			continue
		}
		days := fmt.Sprintf("%s of %s", s.Short.Logged.Span(source), source.Cluster)
		if gaps := s.gaps(source, shortfall.Period{}); len(gaps) > 0 {
			days += fmt.Sprintf(" but for days without one: %s", gaps)
		}
		logged = append(logged, days)
	}
	if len(logged) == 0 {
		return "no log has been read"
	}
	const causes = "It may be of another day, or another cluster's. A job that qsub or a hook refused is in no log"
	return fmt.Sprintf("the logs cover %s. %s", strings.Join(logged, ", "), causes)
}
