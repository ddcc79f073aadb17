package shard

import (
	"hash/maphash"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
)

type shard struct {
	Options
	full, empty chan *batch

	parser  accounting.Parser
	sources map[job.Source]*source
	// inDoubt has the runs that a later record may yet correct, by id, and visited a hash of each that is done with.
	inDoubt map[string]candidate
	visited map[uint64]struct{}
}

type source struct {
	*runs.Tracker
	zone *time.Location
	seq  int64
}

// candidate is one version of a run. The first of the highest rank stands, as in the index.
type candidate struct {
	rank int
	// run is nil if it lies outside the period.
	run *Run
}

func newShard(options Options) *shard {
	s := &shard{
		Options: options,
		full:    make(chan *batch, batchesEach),
		empty:   make(chan *batch, batchesEach),
		sources: map[job.Source]*source{},
		inDoubt: map[string]candidate{},
		visited: map[uint64]struct{}{},
	}
	for range batchesEach {
		s.empty <- &batch{} // a query for one job fills none
	}
	return s
}

func (s *shard) work() {
	for b := range s.full {
		for i := range b.records {
			s.apply(&b.records[i])
		}
		for _, run := range b.adopted {
			s.offer(run.ID, candidate{run: s.ifInPeriod(run)}, false)
		}
		*b = batch{texts: b.texts[:0], records: b.records[:0]}
		s.empty <- b
	}
}

func (s *shard) apply(record *core.Record) {
	from := s.sources[record.Source]
	if from == nil {
		from = &source{Tracker: runs.NewTracker(record.Source)}
		s.sources[record.Source] = from
	}
	from.zone = record.Zone
	from.seq = record.Seq

	text := record.Text
	switch record.Kind {
	case sweepKind:
		s.expire(from, record.Time)
		return
	case job.EventQueued, job.EventAltered:
		if !from.Follows(record.JobID) {
			return // it tells only of waiting, which the start tells again
		}
	case job.EventRequeued:
		text = strings.Clone(text) // its run stays in doubt for longer than the batch lasts
	}
	event := s.parser.Entry(text).Event(record.Time)
	for _, closed := range from.Apply(&event).Closed {
		s.close(from, closed)
	}
}

func (s *shard) expire(from *source, now int64) {
	for _, expiry := range from.Expire(now) {
		if expiry.Closed != nil {
			s.close(from, expiry.Closed)
		}
	}
}

func (s *shard) close(from *source, closed *runs.Closed) {
	for _, id := range closed.Settles {
		if settled, found := s.inDoubt[id]; found {
			s.visit(id, settled)
		}
	}
	version := candidate{rank: closed.Rank()}
	if closed.Touches(s.Period) {
		version.run = s.runOf(from, closed)
	}
	s.offer(closed.ID(), version, closed.IsFinal())
}

func (s *shard) runOf(from *source, closed *runs.Closed) *Run {
	run := closed.Run(s.Exclusive)
	run.Source = from.Source
	run.Zone = from.zone
	return &Run{Run: run, Seq: from.seq, IsOverdue: closed.IsOverdue(run)}
}

func (s *shard) ifInPeriod(run *Run) *Run {
	if !run.Span().Touches(s.Period) {
		return nil
	}
	return run
}

func (s *shard) offer(id string, version candidate, isFinal bool) {
	if _, isDone := s.visited[maphash.String(seed, id)]; isDone {
		return
	}
	if earlier, found := s.inDoubt[id]; found && version.rank <= earlier.rank {
		return
	}
	if isFinal {
		s.visit(id, version)
	} else {
		s.inDoubt[id] = version
	}
}

func (s *shard) visit(id string, version candidate) {
	delete(s.inDoubt, id)
	s.visited[maphash.String(seed, id)] = struct{}{}
	if version.run != nil {
		s.Visit(version.run)
	}
}

func (s *shard) finish(latest map[job.Source]int64, countUntil func(latest int64) int64) {
	if countUntil != nil {
		for name, from := range s.sources {
			for _, going := range from.Going(countUntil(latest[name])) {
				s.Visit(s.runOf(from, going))
			}
		}
	}
	for id, version := range s.inDoubt {
		s.visit(id, version)
	}
}
