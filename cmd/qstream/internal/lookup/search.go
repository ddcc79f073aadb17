package lookup

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

// Options say which job is wanted, and how to describe it.
type Options struct {
	ID ID
	// Wants chooses sources. Submitted, unless it is zero, chooses the job that had the number then.
	Wants     func(job.Source) bool
	Submitted time.Time
	Zone      *time.Location
	Currency  string
	Now       time.Time
}

// Search gathers what history and the queues say of a job's number.
type Search struct {
	Options
	// Short is what the logs lack.
	Short shortfall.Shortfall

	query *processors.Query
	// mu is held while the query tells of anything.
	mu      sync.Mutex
	stories []*story
	rejects []schemas.Reject
}

// story is one job's. A number comes again when the server's counter wraps or is reset, and in other clusters.
type story struct {
	source job.Source
	// described is from the latest record that tells whose job it is.
	described job.Live
	name      string
	// indices are an array's, as it was submitted, and subjobs counts them.
	indices string
	subjobs int
	// queued is the latest event that put the job in a queue.
	queued move
	// last is the latest event that moved the job itself on, and not a subjob.
	last move
	runs []Run
	// waiting is nil unless the queue has the job.
	waiting *Waiting
}

type move struct {
	kind   job.EventKind
	time   int64
	record accounting.Record
}

// Query is to be read from history, once. It lacks its tariff.
func (s *Search) Query() *processors.Query {
	s.query = &processors.Query{
		Job: s.ID.Number, Period: job.Span{From: job.Always.From, To: s.Now.Unix() + 1}, Overlapping: true, Now: s.Now,
		Event: s.addEvent, Visit: s.addRun, Reject: s.addReject, Short: &s.Short,
	}
	return s.query
}

// storyOf takes a time of submission of 0 for the source's latest job.
func (s *Search) storyOf(source job.Source, loggedID string, created int64) *story {
	for _, known := range slices.Backward(s.stories) {
		isSameJob := created == 0 || known.described.Created == 0 || known.described.Created == created
		// A subjob's own time of submission may be that of its start.
		isItsSubjob := known.subjobs > 0 && indexOf(loggedID) != "" && created >= known.described.Created
		if known.source == source && (isSameJob || isItsSubjob) {
			return known
		}
	}
	found := &story{source: source, described: job.Live{ID: strings.Clone(loggedID), Created: created}}
	s.stories = append(s.stories, found)
	return found
}

func (s *Search) addEvent(source job.Source, e *job.Event) {
	if !s.Wants(source) || !s.ID.covers(e.JobID) || e.Kind == job.EventAltered {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.storyOf(source, e.JobID, e.Created)
	isSubjob := indexOf(e.JobID) != ""
	if e.User != "" && (!isSubjob || found.described.User == "") {
		created := cmp.Or(found.described.Created, e.Created)
		found.described = e.Details.Live()
		found.described.ID = e.JobID
		found.described.Created = created
		found.name = e.Details.Description().Attrs.Get("jobname")
	}
	record, _ := accounting.Parse(e.Record) // it has been parsed before
	if e.Kind == job.EventQueued && !isSubjob {
		found.queued = move{kind: e.Kind, time: e.Time, record: record}
		found.described.Queue = record.Attrs.Get("queue") // which is all that Torque's record has
		admission := e.Details.Admission()
		found.indices = record.Attrs.Get("array_indices")
		found.subjobs = admission.Subjobs
		found.described.State = job.Queued
		if !admission.Eligible {
			found.described.State = job.Held
		}
	}
	if !isSubjob || s.ID.Index != "" {
		found.last = move{kind: e.Kind, time: e.Time, record: record}
	}
}

func (s *Search) addRun(run processors.PricedRun) {
	if !s.Wants(run.Source) || !s.ID.covers(run.JobID) {
		return
	}
	described := describeRun(run, s.Zone, s.query.Tariff.BootTime)
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.storyOf(run.Source, run.JobID, run.Attrs.Int("ctime"))
	found.runs = append(found.runs, described)
	if found.described.User == "" { // a run from EDH's index has no record
		found.described.User = strings.Clone(run.Attrs.Get("user"))
		found.described.Project = strings.Clone(run.Attrs.Get("project"))
		found.described.Queue = strings.Clone(run.Queue)
		found.name = strings.Clone(run.Attrs.Get("jobname"))
	}
}

func (s *Search) addReject(reject schemas.Reject) {
	isWanted := s.Wants(job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler})
	s.mu.Lock()
	defer s.mu.Unlock()
	if isWanted && s.ID.covers(accounting.JobIDIn(reject.Line)) && !slices.Contains(s.rejects, reject) {
		s.rejects = append(s.rejects, reject)
	}
}

// MayWait reports whether the log leaves a job of a source waiting. Only then can its queue add anything, but for
// a job that only a snapshot knows.
func (s *Search) MayWait(source job.Source) bool {
	return slices.ContainsFunc(s.stories, func(found *story) bool { return found.source == source && found.mayWait() })
}

func (found *story) mayWait() bool {
	switch found.last.kind {
	case job.EventQueued, job.EventRequeued, job.EventCheckpointed:
		return true
	case job.EventStarted:
		return found.subjobs > 0
	}
	return false
}
