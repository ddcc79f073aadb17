package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/lookup"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

// lookUpTimeout ends the wait for Kafka, from which a job's lines are read.
const lookUpTimeout = 10 * time.Second

func (s *server) job(r *request) (any, error) {
	id, err := lookup.ParseID(r.PathValue("id"))
	if err != nil {
		return nil, badRequest("%w", err)
	}
	submitted, err := r.time("submitted")
	if err != nil {
		return nil, err
	}
	search := &lookup.Search{Options: lookup.Options{
		ID: id, Wants: r.clusters.Has, Submitted: submitted, Zone: s.Zone, Currency: s.Tariff().Currency, Now: r.now,
	}}
	ctx, cancel := context.WithTimeout(r.Context(), lookUpTimeout)
	defer cancel()
	err = s.archive.ReadJob(ctx, search.Query())
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("the job's lines cannot be read, since Kafka does not answer")
	}
	if err != nil {
		return nil, err
	}

	var seen []job.Source
	s.clusters.Read(func(view *queueview.View) {
		if r.clusters.Has(view.Source) {
			search.LookIn(s.queueOf(view))
		}
		if view.IsCurrent(r.now) && view.Seq >= s.archive.LastSeq(view.Source) { // or a new job would seem gone
			seen = append(seen, view.Source)
		}
	})
	answer, err := search.Answer(seen)
	if err != nil {
		return nil, notFound(s.withHorizon(err))
	}
	s.complete(r, answer)
	return answer, nil
}

func (s *server) queueOf(view *queueview.View) lookup.Queue {
	sharing := s.clusters.Sharing(view)
	return lookup.Queue{Source: view.Source, Queue: &view.Queue, Policy: s.clusters.Policy, Sharing: sharing}
}

func (s *server) withHorizon(unknown error) error {
	since := s.archive.KeptSince()
	if since == job.Always.From {
		return unknown
	}
	const format = "%w. This server keeps only the jobs since %s; an administrator's qstream job reads all"
	return fmt.Errorf(format, unknown, time.Unix(since, 0).In(s.Zone).Format(time.DateOnly))
}

// complete adds the scheduler's note, and what may make the answer old.
func (s *server) complete(r *request, answer *lookup.Job) {
	source := job.Source{Cluster: answer.Cluster, Scheduler: answer.Scheduler}
	if answer.Waiting != nil {
		listedAs := answer.ID
		if parent, isSubjob := job.ParentOf(answer.ID); isSubjob {
			listedAs = parent
		}
		if note, taken := s.clusters.Note(source, listedAs); note != nil {
			answer.Waiting.SetNote(*note, taken.In(s.Zone))
		}
	}
	if answer.State != lookup.Finished {
		r.sources = []job.Source{source}
		answer.Notes = append(answer.Notes, s.doubts(r)...)
	}
}

type jobsAnswer struct {
	Jobs []listedJob `json:"jobs"`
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
	// Place is that of a queued job in its cluster's whole queue.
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
	list := &jobList{jobsAnswer{Jobs: []listedJob{}, paging: r.paging}, state}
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
			if j.State == job.Queued {
				described.Place = place
			}
			return described
		})
	}
}
