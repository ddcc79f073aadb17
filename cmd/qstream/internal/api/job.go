package api

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/lookup"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

const (
	// lookUpTimeout ends the wait for Kafka, from which a job's lines are read.
	lookUpTimeout = 10 * time.Second
	// mostLookUps at a time bound the memory and the connections that they take.
	mostLookUps = 4
)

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
	readUpTo := map[job.Source]int64{}
	for _, source := range r.sources {
		readUpTo[source] = s.archive.LastSeq(source)
	}
	if err := s.readJob(r.Context(), search); err != nil {
		return nil, err
	}

	var seen []job.Source
	s.clusters.Read(func(view *queueview.View) {
		if !r.clusters.Has(view.Source) {
			return
		}
		search.LookIn(s.queueOf(view))
		// If the queue were behind, a new job would seem gone. If history were, one that has just started would.
		isInStep := view.Seq == readUpTo[view.Source] && view.Seq == s.archive.LastSeq(view.Source)
		if isInStep && view.IsCurrent(r.now) {
			seen = append(seen, view.Source)
		}
	})
	answer, err := search.Answer(seen)
	if err != nil {
		reasons := slices.Concat([]string{err.Error() + "."}, s.horizon(r.clusters, job.Always.From), s.doubts(r))
		return nil, notFound(errors.New(strings.TrimSuffix(strings.Join(reasons, " "), ".")))
	}
	s.complete(r, answer)
	return answer, nil
}

func (s *server) readJob(ctx context.Context, search *lookup.Search) error {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	err := s.lookingUp.do(ctx, func() error { return s.archive.ReadJob(ctx, search.Query(), search.ID.Index) })
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the job's lines could not be read from Kafka in time")
	}
	return err
}

func (s *server) queueOf(view *queueview.View) lookup.Queue {
	queue := lookup.Queue{Source: view.Source, Queue: &view.Queue, Policy: s.clusters.Policy}
	queue.Sharing = s.clusters.Sharing(view)
	switch s.clusters.PrioritiesOf(view.Source) {
	case live.On, live.Silent:
		queue.Ranking = lookup.Ranks
	default:
		queue.Ranking = lookup.DoesNotRank
	}
	return queue
}

// complete adds the scheduler's note, and what may make the answer old or short.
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
	r.sources = []job.Source{source}
	answer.Notes = append(answer.Notes, s.horizon(archive.Clusters(source), answer.Submitted.Unix())...)
	answer.Notes = append(answer.Notes, s.doubts(r)...)
}
