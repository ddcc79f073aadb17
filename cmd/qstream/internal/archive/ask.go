package archive

import (
	"context"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/processors"
)

// Clusters chooses sources. An empty name stands for all.
type Clusters job.Source

// Has reports whether a source is chosen.
func (c Clusters) Has(source job.Source) bool {
	return (c.Cluster == "" || c.Cluster == source.Cluster) && (c.Scheduler == "" || c.Scheduler == source.Scheduler)
}

func (c Clusters) hasRuns(values []string) bool { return c.Has(sourceOf(values)) }

func sourceOf(values []string) job.Source {
	return job.Source{Cluster: values[clusterField], Scheduler: values[schedulerField]}
}

// Sources are those that have a record. There are none while history cannot be asked.
func (a *Archive) Sources() (sources []job.Source) {
	_ = a.each(func(s *shelf) { sources = append(sources, s.follower.Short.Logged.Sources()...) })
	return sources
}

// LastSeq is that of the last line that has been read of a source.
func (a *Archive) LastSeq(source job.Source) (seq int64) {
	_ = a.each(func(s *shelf) { seq = max(seq, s.follower.LastSeq(source)) }) // none has, while history cannot be asked
	return seq
}

// Rejects are a source's.
func (a *Archive) Rejects(source job.Source) (rejects Rejects) {
	_ = a.each(func(s *shelf) { // there are none while history cannot be asked
		if found := s.rejects[source]; found != nil {
			rejects = *found
		}
	})
	return rejects
}

// Logged has the days for which some clusters have a log.
func (a *Archive) Logged(clusters Clusters) (days shortfall.Calendar) {
	_ = a.each(func(s *shelf) { days.Merge(&s.follower.Short.Logged, clusters.Has) }) // as with Sources
	return days
}

// KeptSince is the time from which on the archive has all runs of some clusters.
// It is job.Always.From unless some have been let go.
func (a *Archive) KeptSince(clusters Clusters) int64 {
	since := job.Always.From
	_ = a.each(func(s *shelf) { // whoever asks further is told why history cannot be asked
		if s.droppedUntil != job.Always.From && slices.ContainsFunc(s.follower.Short.Logged.Sources(), clusters.Has) {
			since = max(since, s.droppedUntil+1)
		}
	})
	return since
}

// CanFill reports whether the archive has all that a report needs. Any other must read the raw topic.
func (a *Archive) CanFill(r *report.Report, clusters Clusters) bool {
	return r.NeedsOnly(a.fields) && r.Span().From >= a.KeptSince(clusters)
}

// Fill counts the runs of some clusters in a report.
func (a *Archive) Fill(r *report.Report, clusters Clusters) error {
	r.Short.InTopic = true
	return a.each(func(s *shelf) {
		short := &s.follower.Short
		if !r.Short.Logged.Merge(&short.Logged, clusters.Has) && clusters.Cluster != "" {
			return
		}
		r.Short.Deleted += short.Deleted
		r.Short.Unreadable += short.Unreadable
		for source, rejects := range s.rejects {
			if clusters.Has(source) {
				r.Short.Rejected += rejects.Count
			}
		}
		for _, c := range s.chunks {
			a.fillFrom(c, r, clusters)
		}
		a.noticeGoing(s, r)
	})
}

// noticeGoing keeps a user whose first runs still go on from being taken for a misspelling.
func (a *Archive) noticeGoing(s *shelf, r *report.Report) {
	for _, ofSource := range s.going {
		for _, run := range ofSource {
			if !r.HasDoubtsOfNames() {
				return
			}
			r.Notice(report.Alike{Fields: a.fields, Of: valuesOf(run.profile)})
		}
	}
}

func (a *Archive) fillFrom(c *chunk, r *report.Report, clusters Clusters) {
	if r.HasDoubtsOfNames() {
		for _, profile := range c.profiles {
			r.Notice(report.Alike{Fields: a.fields, Of: valuesOf(profile)})
		}
	}
	period := r.Span()
	if !c.span.Touches(period) {
		return
	}
	type key struct {
		profile uint16
		step    int64
	}
	tallies := map[key]report.Tally{}
	var step job.Span
	for i := range c.runs {
		run := &c.runs[i]
		if run.isReplaced || !period.Has(run.booked) {
			continue
		}
		if !step.Has(run.booked) {
			step = r.Step(run.booked)
		}
		tally, isKnown := tallies[key{run.profile, step.From}]
		if !isKnown {
			if values := valuesOf(c.profiles[run.profile]); clusters.hasRuns(values) {
				tally = r.TallyOf(report.Alike{Fields: a.fields, Of: values}, run.booked)
			}
			tallies[key{run.profile, step.From}] = tally
		}
		tally.Add(&run.Figures)
	}
}

// Input is for what the archive cannot answer, which then reads all of the raw topic.
func (a *Archive) Input(clusters Clusters, now time.Time) (report.Input, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.bus == nil {
		return report.Input{}, ErrLoading
	}
	topic := report.RawTopic{Bus: a.bus, Cluster: clusters.Cluster, Scheduler: clusters.Scheduler}
	return report.Input{History: topic, Tariff: a.options.Tariff(), Log: a.options.Log, Now: now}, nil
}

// ReadJob answers a query for one job, in all clusters. Given an index, it may leave an array's other subjobs out.
func (a *Archive) ReadJob(ctx context.Context, query *processors.Query, index string) error {
	blocks := map[*shelf][]int64{}
	err := a.each(func(s *shelf) {
		query.Short.Logged.Merge(&s.follower.Short.Logged, Clusters{}.Has)
		if found := s.blocksOf(query.Job, index); len(found) > 0 {
			blocks[s] = found
		}
	})
	if err != nil {
		return err
	}
	query.Tariff = a.options.Tariff()
	for s, found := range blocks {
		if err := s.follower.ReadJob(ctx, query, found); err != nil {
			return err
		}
	}
	return nil
}
