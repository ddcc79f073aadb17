// Package ledger follows each job through the log, and closes its runs.
// It knows the log alone, so that a replay closes the same runs.
package ledger

import (
	"hash/fnv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// Ledger holds the jobs that have not ended. Its fields are for checkpoints.
type Ledger struct {
	Source job.Source
	Jobs   map[string]*Job
	// Recent has hashes of the latest ends and deletions, since their repeats come close together.
	Recent recent.Set[uint64]
}

const recentSize = 4096

// Job is a job that waits or runs.
type Job struct {
	User string
	// Run is nil while the job waits.
	Run *OpenRun
}

// New returns an empty ledger.
func New(source job.Source) *Ledger { return &Ledger{Source: source, Jobs: map[string]*Job{}} }

// UserOf names the owner of a record's job, if the log has told.
func (l *Ledger) UserOf(r *accounting.Record) string {
	if len(r.Attrs) > 0 && r.Attrs[0].Key == "user" {
		return r.Attrs[0].Value
	}
	j := l.Jobs[r.ID]
	if parent, isSubjob := accounting.ParentOf(r.ID); j == nil && isSubjob {
		j = l.Jobs[parent]
	}
	if j == nil {
		return ""
	}
	return j.User
}

// Result is what a record meant.
type Result struct {
	// Closed is the run that the record ended, if any.
	Closed *document.Run
	// Repeat marks a second end for a run that is already closed.
	Repeat bool
}

// Apply takes a job's record, written at the epoch time at.
func (l *Ledger) Apply(e *accounting.Entry, at int64) Result {
	r := &e.Record
	switch {
	case r.Type == 'Q':
		return Result{Closed: l.queue(r)}
	case accounting.IsArrayParent(r.ID):
		if strings.IndexByte("EDAM", r.Type) >= 0 {
			delete(l.Jobs, r.ID)
		}
		return Result{}
	}
	switch r.Type {
	case 'S':
		return Result{Closed: l.start(e, at)}
	case 'E', 'R':
		return l.end(r, at)
	case 'D', 'A', 'M':
		return Result{Closed: l.remove(r, at)}
	case 'z', 'r', 'u', 'c', 'e', 's', 'C', 'T':
		j := l.job(r)
		if j.Run == nil {
			j.Run = &OpenRun{} // it began before the log did
		}
		j.Run.note(e, at)
	}
	return Result{}
}

func (l *Ledger) job(r *accounting.Record) *Job {
	j := l.Jobs[r.ID]
	if j == nil {
		// Copies, or each would keep its whole line in memory.
		j = &Job{}
		l.Jobs[strings.Clone(r.ID)] = j
	}
	if user := l.UserOf(r); user != j.User {
		j.User = strings.Clone(user)
	}
	return j
}

func (l *Ledger) queue(r *accounting.Record) *document.Run {
	j := l.job(r)
	if ctime := r.Attrs.Int("ctime"); j.Run == nil || ctime == 0 || ctime == j.Run.Created {
		return nil
	}
	return l.abandon(r.ID, j) // the id has been given to a new job
}

func (l *Ledger) start(e *accounting.Entry, at int64) (abandoned *document.Run) {
	j, next := l.job(&e.Record), openRun(e, at)
	if j.Run.began(next.Start) {
		return nil
	}
	if j.Run != nil {
		abandoned = l.abandon(e.Record.ID, j)
	}
	j.Run = next
	return abandoned
}

// abandon closes a run whose end the log has passed over.
func (l *Ledger) abandon(id string, j *Job) *document.Run {
	if j.Run.Checkpointed {
		return l.closeFromStart(id, j, document.Requeued, j.Run.Last)
	}
	run := l.closeFromStart(id, j, document.Lost, j.Run.Last)
	if run != nil {
		run.EndUnknown = true
	}
	return run
}

func (l *Ledger) end(r *accounting.Record, at int64) Result {
	j := l.Jobs[r.ID]
	var open *OpenRun
	if j != nil {
		open = j.Run
	}
	if _, hasStart := r.Attrs.Lookup("start"); !hasStart && r.Type == 'R' { // Torque's is empty
		if open == nil {
			return Result{}
		}
		return Result{Closed: l.closeFromStart(r.ID, j, document.Requeued, open.correct(at))}
	}

	run := &document.Run{JobID: r.ID, Attrs: r.Attrs, Start: r.Attrs.Int("start"), End: r.Attrs.Int("end")}
	if run.End == 0 {
		run.End = at
	}
	isOpen := open.began(run.Start)
	isNew := l.identify(run, isOpen)
	// An E after the run's R prices nothing, but does end the job.
	if leaves := r.Type == 'E' && j != nil && open == nil; !isNew && !isOpen && !leaves {
		return Result{Repeat: true}
	}
	switch {
	case r.Type == 'R':
		run.Outcome = document.Requeued
	case open != nil && open.Deleted, !open.hasStart() && l.Recent.Has(deletion(r.ID)):
		run.Outcome = document.Deleted
	case r.Attrs.Get("Exit_status") == "0":
		run.Outcome = document.Completed
	default:
		run.Outcome = document.Failed
	}
	if open != nil {
		open.describe(run)
	}
	if r.Type == 'R' {
		l.job(r).Run = nil
	} else {
		delete(l.Jobs, r.ID)
	}
	if !isNew {
		return Result{}
	}
	return Result{Closed: run}
}

func (l *Ledger) remove(r *accounting.Record, at int64) (closed *document.Run) {
	j, requested := l.Jobs[r.ID], r.IsDeleteRequest()
	switch {
	case j == nil || j.Run == nil:
		if requested { // it may have started before the log did, and then its E is still to come
			l.Recent.Add(deletion(r.ID), recentSize)
		}
	case j.Run.Checkpointed:
		closed = l.closeFromStart(r.ID, j, document.Deleted, j.Run.Last)
	case requested:
		j.Run.Deleted, j.Run.Last = true, j.Run.correct(at)
		return nil
	default:
		closed = l.closeFromStart(r.ID, j, document.Lost, j.Run.correct(at))
	}
	delete(l.Jobs, r.ID)
	return closed
}

// closeFromStart closes a run for which its S record is all there is.
func (l *Ledger) closeFromStart(id string, j *Job, outcome document.Outcome, end int64) *document.Run {
	open := j.Run
	j.Run = nil
	if !open.hasStart() {
		return nil
	}
	run := &document.Run{JobID: id, Outcome: outcome, Attrs: attrsOf(open.Record), Start: open.Start, End: max(end, open.Start)}
	if !l.identify(run, true) {
		return nil
	}
	open.describe(run)
	return run
}

// identify gives a run its id, and reports whether this is the first that the log tells of its end.
// Without an S in between, a second end with the same start is the same run, whatever its run_count.
func (l *Ledger) identify(run *document.Run, wasOpen bool) (isNew bool) {
	ctime, start := run.Attrs.Get("ctime"), run.Attrs.Get("start")
	run.ID = document.RunID(l.Source, run.JobID, ctime, start, run.Attrs.Get("run_count"))
	id, beginning := hash(run.ID), hash(run.JobID+" "+ctime+" "+start)
	isNew = !l.Recent.Has(id) && (wasOpen || !l.Recent.Has(beginning))
	l.Recent.Add(id, recentSize)
	l.Recent.Add(beginning, recentSize)
	return isNew
}

func deletion(id string) uint64 { return hash(id + " deleted") }

func hash(key string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(key))
	return h.Sum64()
}
