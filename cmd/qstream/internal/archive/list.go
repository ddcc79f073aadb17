package archive

import (
	"cmp"
	"slices"
	"sync"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Whose chooses jobs. An empty name stands for all.
type Whose struct {
	Clusters
	User, Project string
}

// HasJob reports whether a job of a chosen cluster is chosen.
func (w Whose) HasJob(user, project string) bool {
	return (w.User == "" || w.User == user) && (w.Project == "" || w.Project == cmp.Or(project, job.NoLabel))
}

func (w Whose) hasRuns(values []string) bool {
	return w.Clusters.hasRuns(values) && w.HasJob(values[userField], values[projectField])
}

// Listed is a run in a list.
type Listed struct {
	job.Source
	JobID, Name, User, Project, Queue string
	Outcome                           job.Outcome
	IsSuspended                       bool
	// Start is 0 if the log has no true one, and End while the run goes on.
	Start, End int64
	// Cost is that of a run that has ended, unless Unpriced says why it has none.
	Cost     float64
	Unpriced string
}

func listed(values []string) Listed {
	return Listed{
		Source: sourceOf(values), User: values[userField], Project: values[projectField], Queue: values[queueField],
		Outcome: job.Outcome(values[outcomeField]), Unpriced: values[unpricedField],
	}
}

// Going lists the runs that have not ended, the newest first.
func (a *Archive) Going(whose Whose) (all []Listed, err error) {
	// Nearly all runs share their values with others.
	chosen := map[string]*Listed{}
	err = a.each(func(s *shelf) {
		for _, ofSource := range s.going {
			for id, run := range ofSource {
				if _, isKnown := chosen[run.profile]; !isKnown {
					chosen[run.profile] = whose.choose(run.profile)
				}
				if chosen[run.profile] == nil {
					continue
				}
				next := *chosen[run.profile]
				next.JobID = job.ShortID(id)
				next.Name = run.name
				next.Start = run.start
				next.IsSuspended = run.isSuspended
				all = append(all, next)
			}
		}
	})
	slices.SortFunc(all, func(a, b Listed) int {
		if a.Start != b.Start {
			return cmp.Compare(b.Start, a.Start)
		}
		return cmp.Or(cmp.Compare(b.JobID, a.JobID), cmp.Compare(a.Cluster, b.Cluster))
	})
	return all, err
}

func (w Whose) choose(profile string) *Listed {
	if values := valuesOf(profile); w.hasRuns(values) {
		return new(listed(values))
	}
	return nil
}

// Ended lists the last few runs that have ended, the latest first, and counts all.
func (a *Archive) Ended(whose Whose, most int) (latest []Listed, total int, err error) {
	err = a.each(func(s *shelf) {
		wanted := len(latest) + most
		for _, c := range slices.Backward(s.chunks) {
			isChosen := whose.among(c)
			names := sync.OnceValue(c.plainNames)
			for i := range slices.Backward(c.runs) {
				run := &c.runs[i]
				if run.isReplaced || !isChosen[run.profile] {
					continue
				}
				total++
				if len(latest) < wanted {
					latest = append(latest, c.listed(run, names()))
				}
			}
		}
	})
	slices.SortStableFunc(latest, func(a, b Listed) int { return cmp.Compare(b.End, a.End) })
	return latest[:min(len(latest), most)], total, err
}

// among says for each of a chunk's profiles whether it is chosen.
func (w Whose) among(c *chunk) []bool {
	isChosen := make([]bool, len(c.profiles))
	for i, profile := range c.profiles {
		isChosen[i] = w == Whose{} || w.hasRuns(valuesOf(profile))
	}
	return isChosen
}

func (c *chunk) listed(r *run, names []byte) Listed {
	next := listed(valuesOf(c.profiles[r.profile]))
	next.JobID, next.Name = r.idAndName(names)
	next.End = r.booked
	next.Cost = r.Cost
	if r.Seconds >= 0 {
		next.Start = r.start()
	}
	return next
}
