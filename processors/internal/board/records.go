package board

import (
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Apply takes a job's record, which begins at the position at.
func (b *Board) Apply(r *accounting.Record, at wire.Position) {
	known := b.jobs[r.ID]
	switch {
	case r.Type == 'Q':
		b.enqueue(r, known, at)
	case r.Type == 'S':
		// A parent's S says only that its first subjob starts.
		if !accounting.IsArrayParent(r.ID) {
			b.start(r, known, at)
		}
		b.releaseAfterStart(r.ID, at)
	case r.Type == 'R', r.Type == 'C':
		b.requeue(r, known, at)
	case r.IsDeleteRequest() && known != nil && !known.IsPending():
		known.touched = at // it holds its nodes until its E
	case r.Type == 'D', r.Type == 'E', r.Type == 'A', r.Type == 'M':
		if known == nil && r.Type == 'D' {
			b.addSubjobs(r.ID, -1, at)
		}
		b.depart(r.ID, at)
		if r.Type != 'M' {
			b.releaseAfterEnd(r.ID, at)
		}
	case known != nil:
		b.update(r, known, at)
	case r.Type != 'a':
		b.depart(r.ID, at) // an earlier snapshot must not bring it in as it was
	}
}

func (b *Board) enqueue(r *accounting.Record, known *entry, at wire.Position) {
	job := describe(r, known, wire.Queued)
	job.Subjobs = accounting.ArraySize(r.Attrs.Get("array_indices"))
	awaits, precedes := accounting.ParseDepend(r.Attrs.Get("depend"))
	if r.Attrs.Get("etime") == "0" { // not yet eligible: held, deferred, dependent or in a routing queue
		job.State = wire.Held
		job.Awaits = awaits
	}
	b.put(job, at)
	b.register(job.ID, precedes, at)
	for _, dependency := range job.Awaits {
		if other := b.jobs[dependency.Job]; other != nil && !other.IsPending() {
			b.releaseAfterStart(other.ID, at)
		}
	}
}

func (b *Board) start(r *accounting.Record, known *entry, at wire.Position) {
	job := describe(r, known, wire.Running)
	if known == nil || known.IsPending() {
		if job.User != "" {
			b.noteStart(job.User)
		}
	}
	if known == nil {
		b.addSubjobs(r.ID, -1, at)
	}
	b.put(job, at)
}

func (b *Board) requeue(r *accounting.Record, known *entry, at wire.Position) {
	job := describe(r, known, wire.Queued)
	if known != nil && job.User == "" {
		job = known.Job
		job.State, job.Released = wire.Queued, ""
	}
	if r.Type == 'C' {
		job.State = wire.Held
	}
	parent, isSubjob := accounting.ParentOf(job.ID)
	switch {
	case job.User == "":
		b.depart(r.ID, at)
	case !isSubjob || len(r.Attrs) == 0: // Torque's subjobs wait as jobs of their own
		b.put(job, at)
	case b.jobs[parent] == nil:
		b.depart(r.ID, at)
		job.ID, job.Subjobs = parent, 1
		b.put(job, at)
	default:
		b.depart(r.ID, at)
		b.addSubjobs(r.ID, +1, at)
	}
}

// addSubjobs changes the number that wait in the array of a subjob, if id is one.
func (b *Board) addSubjobs(id string, n int, at wire.Position) {
	parent, _ := accounting.ParentOf(id)
	if array := b.jobs[parent]; array != nil {
		job := array.Job
		job.Subjobs = max(job.Subjobs+n, 0)
		b.put(job, at)
	}
}

func (b *Board) update(r *accounting.Record, known *entry, at wire.Position) {
	job := known.Job
	switch r.Type {
	case 'z':
		job.State, job.Released = wire.Suspended, strings.Clone(r.Attrs.Get("resources_released"))
	case 'r', 'T':
		job.State, job.Released = wire.Running, ""
	case 'c', 's':
		job.Resources = amounts(r)
	case 'a':
		alter(&job, r)
		// The sink alters jobs all the time. That must not keep a snapshot from showing their holds.
		if job.State == known.State && job.Priority == known.Priority {
			b.put(job, known.touched)
			b.jobs[job.ID].altered = at
			return
		}
	default:
		return
	}
	b.put(job, at)
}

func alter(job *wire.Job, r *accounting.Record) {
	if holds, ok := r.Attrs.Lookup("Hold_Types"); ok && job.IsPending() {
		job.State = wire.Held
		job.Awaits = nil // meeting them no longer says that the job may start
		if holds == "n" {
			job.State = wire.Queued
		}
	}
	if text, ok := r.Attrs.Lookup("Priority"); ok {
		job.Priority, _ = strconv.Atoi(text) // one that is unset is 0
	}
	if project, ok := r.Attrs.Lookup("project"); ok && job.IsPending() {
		job.Project = project
	}
	if selection, ok := r.Attrs.Lookup(accounting.Requested + "select"); ok {
		job.Select = selection
	}
	kept := slices.DeleteFunc(slices.Clone(job.Resources), func(amount wire.Amount) bool {
		_, altered := r.Attrs.Lookup(accounting.Requested + amount.Name)
		return altered
	})
	job.Resources = slices.Concat(kept, amounts(r))
}

// describe makes a job of a record. No Q, S or R has a job's priority, so that is taken from what is known.
func describe(r *accounting.Record, known *entry, state wire.State) wire.Job {
	get := r.Attrs.Get
	job := wire.Job{
		ID: strings.Clone(r.ID), User: get("user"), Group: get("group"), Project: get("project"), Queue: get("queue"),
		State: state, Created: r.Attrs.Int("ctime"), Select: get(accounting.Requested + "select"), Resources: amounts(r),
	}
	if known != nil && known.Created == job.Created {
		job.Priority = known.Priority
		job.InPlaceOf = known.InPlaceOf
	}
	return job
}

func amounts(r *accounting.Record) wire.Amounts {
	found := make(wire.Amounts, 0, 16)
	for name, text := range r.Attrs.WithPrefix(accounting.Requested) {
		if value, unit, ok := accounting.Quantity(text); ok && unit != accounting.Seconds {
			found = append(found, wire.Amount{Name: name, Value: value})
		}
	}
	if _, ok := found.Get("ncpus"); !ok { // Torque's CPUs show only in exec_host
		cpus := 0
		for _, host := range accounting.ParseHosts(r.Attrs.Get("exec_host")) {
			cpus += host.CPUs
		}
		if cpus > 0 {
			found = append(found, wire.Amount{Name: "ncpus", Value: float64(cpus)})
		}
	}
	return slices.Clone(found)
}
