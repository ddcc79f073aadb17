// Package reach finds the little that the runs of a period need from the logs around it: the start of one that
// ends in the period, say, or the end of one that starts there. It skims as many logs as that takes.
package reach

import (
	"context"
	"runtime"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// These are in seconds.
const (
	day = 24 * 60 * 60
	// zoneSlack is more than a wrong time zone can move a record's stamp.
	zoneSlack = 27 * 60 * 60
	// lateRecords is how long after a period an end is looked for that no record in the period announces:
	// one that corrects a guess, or whose start the logs lack.
	lateRecords = 31 * day
)

// logsAStep are skimmed at a time, while a job's start or end has not been found.
const logsAStep = 8

// Logs are those of one source, oldest first.
type Logs struct {
	IDs  []job.FileID
	Zone *time.Location
	// IsOneDay is true of a log that lasts until the next begins. Any other may have records of any time.
	IsOneDay func(job.FileID) bool
	// Read is called for several logs at a time.
	Read func(ctx context.Context, id job.FileID, visit func(*wire.Line) error) error
}

// Plan says what to read.
type Plan struct {
	// Logs are oldest first.
	Logs []job.FileID
	// first and last are those of the period, which are read whole. Of the others, only some jobs are wanted.
	first, last job.FileID
	jobs        map[jobKey]bool
}

// IsOfPeriod reports whether a log is read whole.
func (p *Plan) IsOfPeriod(id job.FileID) bool { return p.first <= id && id <= p.last }

// Wants reports whether a job's record in some log is needed.
func (p *Plan) Wants(id job.FileID, jobID string) bool {
	return p.IsOfPeriod(id) || p.jobs[keyOf(jobID)]
}

// stretch is the logs from one index to just before another.
type stretch struct{ from, to int }

func (s stretch) has(i int) bool { return s.from <= i && i < s.to }

func (s stretch) with(other stretch) stretch {
	return stretch{min(s.from, other.from), max(s.to, other.to)}
}

type search struct {
	Logs
	period, skimmed stretch
	// found is nil for a log that has not been skimmed.
	found []*skimmer
}

// Find plans for the runs that end in a period, or with overlapping for all that have a part in it.
// A run that outlasts the period has no record there, so the second takes a skim of every log.
func Find(ctx context.Context, logs Logs, period job.Span, overlapping bool) (*Plan, error) {
	s := &search{Logs: logs, found: make([]*skimmer, len(logs.IDs))}
	all := stretch{0, len(logs.IDs)}
	if err := s.findPeriod(ctx, job.Span{From: period.From - zoneSlack, To: period.To + zoneSlack}); err != nil {
		return nil, err
	}
	if s.period == all {
		return s.plan(nil), nil
	}
	needed := s.period.with(s.covering(period.From, period.To+lateRecords))
	if overlapping {
		needed = all
	}
	for {
		if err := s.skim(ctx, needed.has); err != nil {
			return nil, err
		}
		s.skimmed = needed
		jobs := s.crossing()
		needed = s.neededBy(jobs)
		if needed == s.skimmed {
			return s.plan(jobs), nil
		}
	}
}

// findPeriod takes the logs that begin in a period, and reaches out for any other that has a record of it.
func (s *search) findPeriod(ctx context.Context, period job.Span) error {
	s.period = s.covering(period.From, period.To)
	mayHaveSome := func(i int) bool { return !s.period.has(i) && !s.IsOneDay(s.IDs[i]) }
	if err := s.skim(ctx, mayHaveSome); err != nil {
		return err
	}
	for i, log := range s.found {
		if log != nil && log.stamps.Touches(period) {
			s.period = s.period.with(stretch{i, i + 1})
		}
	}
	return nil
}

// covering is at least one log, if there is any.
func (s *search) covering(from, to int64) stretch {
	return stretch{s.logAt(from), min(s.logAt(to)+1, len(s.IDs))}
}

// logAt is the last log that had begun by some time, or else the first.
func (s *search) logAt(time int64) int {
	later := sort.Search(len(s.IDs), func(i int) bool { return s.IDs[i].Began(s.Zone).Unix() > time })
	return max(later-1, 0)
}

func (s *search) skim(ctx context.Context, isWanted func(index int) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range s.IDs {
		if s.found[i] != nil || !isWanted(i) {
			continue
		}
		log := newSkimmer()
		s.found[i] = log
		group.Go(func() error {
			defer log.finish()
			return s.Read(ctx, id, log.add)
		})
	}
	return group.Wait()
}

// course is a job's trace through all that has been skimmed, and the logs that have its records.
type course struct {
	trace
	first, last int
}

// crossing returns the jobs that may have a run in the period, and records outside it.
func (s *search) crossing() map[jobKey]course {
	courses := map[jobKey]course{}
	for i := s.skimmed.from; i < s.skimmed.to; i++ {
		for key, news := range s.found[i].traces {
			c, isKnown := courses[key]
			if isKnown {
				c.trace = c.then(news)
			} else {
				c = course{trace: news, first: i}
				c.hasBeginning = c.hasBeginning || courses[c.parent].hasBeginning
			}
			c.last = i
			courses[key] = c
		}
	}
	for key, c := range courses {
		beginsInTime := c.first < s.period.to || c.since != 0 && s.logAt(c.since) < s.period.to
		lastsLongEnough := c.last >= s.period.from || c.state == running
		if !c.hasRecords || !beginsInTime || !lastsLongEnough {
			delete(courses, key)
		}
	}
	return courses
}

// neededBy widens what has been skimmed, if some job's start or end lies beyond it.
func (s *search) neededBy(jobs map[jobKey]course) stretch {
	needed := s.skimmed
	step := max(logsAStep, (needed.to-needed.from)/4) // so that a job without an end costs few rounds
	for _, c := range jobs {
		switch {
		case c.since != 0:
			needed.from = min(needed.from, s.logAt(c.since-zoneSlack))
		case !c.hasBeginning:
			needed.from = min(needed.from, max(s.skimmed.from-step, 0))
		}
		if c.state == running {
			needed.to = min(s.skimmed.to+step, len(s.IDs))
		}
	}
	return needed
}

func (s *search) plan(jobs map[jobKey]course) *Plan {
	plan := &Plan{jobs: map[jobKey]bool{}}
	if len(s.IDs) == 0 {
		return plan
	}
	plan.first = s.IDs[s.period.from]
	plan.last = s.IDs[s.period.to-1]
	for key := range jobs {
		plan.jobs[key] = true
	}
	for i, id := range s.IDs {
		isNewest := i == len(s.IDs)-1 // it tells for how long the log has been silent about a run
		if plan.IsOfPeriod(id) || isNewest || s.skimmed.has(i) && plan.wantsAny(s.found[i].traces) {
			plan.Logs = append(plan.Logs, id)
		}
	}
	return plan
}

func (p *Plan) wantsAny(log traces) bool {
	for key, t := range log {
		if t.hasRecords && p.jobs[key] {
			return true
		}
	}
	return false
}
