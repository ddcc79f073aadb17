package api

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/lookup"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

type jobsAnswer struct {
	Jobs   []listedJob `json:"jobs"`
	Doubts []string    `json:"doubts"`
	paging
}

// listedJob is a waiting job, or a run.
type listedJob struct {
	job.Source
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	User    string `json:"user"`
	Project string `json:"project"`
	Queue   string `json:"queue"`
	State   string `json:"state"`
	// Place is that of a queued job in its cluster's whole queue, where qstream orders that.
	Place     int       `json:"place,omitempty"`
	Outcome   string    `json:"outcome,omitempty"`
	Submitted time.Time `json:"submitted,omitzero"`
	Start     time.Time `json:"start,omitzero"`
	End       time.Time `json:"end,omitzero"`
	Cost      *float64  `json:"cost,omitempty"`
	Unpriced  string    `json:"unpriced_reason,omitempty"`
}

// jobList gathers one page of several lists that follow each other.
type jobList struct {
	jobsAnswer
	// state is "all", or the only one that is wanted.
	state string
}

func (l *jobList) wants(states ...job.State) bool {
	return l.state == "all" || slices.Contains(states, job.State(l.state))
}

// add describes a job only if it is on the page.
func (l *jobList) add(state job.State, describe func() listedJob) {
	if !l.wants(state) {
		return
	}
	if l.Offset <= l.Total && l.Total < l.Offset+l.Limit {
		described := describe()
		described.State = string(state)
		l.Jobs = append(l.Jobs, described)
	}
	l.Total++
}

// jobs lists those that run, then those that wait, then the runs that have ended.
func (s *server) jobs(r *request) (any, error) {
	state, err := r.choice("state", "all", "running", "suspended", "queued", "held", lookup.Finished)
	if err != nil {
		return nil, err
	}
	list := &jobList{jobsAnswer{Jobs: []listedJob{}, Doubts: s.doubts(r), paging: r.paging}, state}
	if list.wants(job.Running, job.Suspended) {
		if err := s.listGoing(list, r.whose()); err != nil {
			return nil, err
		}
	}
	if list.wants(job.Queued, job.Held) {
		for _, source := range r.sources {
			s.listWaiting(list, source, r.whose())
		}
	}
	if list.wants(lookup.Finished) {
		list.Doubts = append(list.Doubts, s.horizon(r.clusters, job.Always.From)...)
		if err := s.listEnded(list, r.whose()); err != nil {
			return nil, err
		}
	}
	return list.jobsAnswer, nil
}

func (s *server) listGoing(list *jobList, whose archive.Whose) error {
	going, err := s.archive.Going(whose)
	for i := range going {
		state := job.Running
		if going[i].IsSuspended {
			state = job.Suspended
		}
		list.add(state, func() listedJob { return s.describeRun(&going[i]) })
	}
	return err
}

func (s *server) listEnded(list *jobList, whose archive.Whose) error {
	ended, total, err := s.archive.Ended(whose, max(list.Offset+list.Limit-list.Total, 0))
	for i := range ended {
		list.add(lookup.Finished, func() listedJob { return s.describeRun(&ended[i]) })
	}
	list.Total += total - len(ended)
	return err
}

func (s *server) describeRun(run *archive.Listed) listedJob {
	described := listedJob{
		Source: run.Source, ID: run.JobID, Name: run.Name, User: run.User, Project: run.Project, Queue: run.Queue,
		Start: lookup.TimeIn(s.Zone, run.Start), End: lookup.TimeIn(s.Zone, run.End), Unpriced: run.Unpriced,
	}
	if run.Outcome == job.StillRunning {
		return described
	}
	described.Outcome = string(run.Outcome)
	if run.Unpriced == "" {
		described.Cost = &run.Cost
	}
	return described
}

func (s *server) listWaiting(list *jobList, source job.Source, whose archive.Whose) {
	var waiting []*job.Live
	s.clusters.Read(func(view *queueview.View) {
		if view.Source == source {
			waiting = slices.Collect(maps.Values(view.Waiting))
		}
	})
	isRanked := s.clusters.PrioritiesOf(source) == live.On
	place := 0
	for _, j := range lookup.InOrder(waiting, s.clusters.Policy) {
		if j.Waiting() > 0 {
			place++
		}
		isAllRunning := j.State == job.Queued && j.Waiting() == 0 // as an array can be
		if isAllRunning || !whose.HasJob(j.User, j.Project) {
			continue
		}
		list.add(j.State, func() listedJob {
			described := listedJob{Source: source, User: j.User, Project: j.Project, Queue: j.Queue}
			described.ID = job.ShortID(j.ID)
			described.Submitted = lookup.TimeIn(s.Zone, j.Created)
			if j.State == job.Queued && isRanked {
				described.Place = place
			}
			return described
		})
	}
}
