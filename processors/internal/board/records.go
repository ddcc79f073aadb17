package board

import (
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// Apply takes a job's record, which begins at the position at.
func (b *Board) Apply(r *accounting.Record, at job.Position) {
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

func (b *Board) enqueue(r *accounting.Record, known *entry, at job.Position) {
	j := describe(r, known, job.Queued)
	j.Subjobs = accounting.ArraySize(r.Attrs.Get("array_indices"))
	awaits, precedes := accounting.ParseDepend(r.Attrs.Get("depend"))
	if r.Attrs.Get("etime") == "0" { // not yet eligible: held, deferred, dependent or in a routing queue
		j.State = job.Held
		j.Awaits = awaits
	}
	b.put(j, at)
	b.register(j.ID, precedes, at)
	for _, dependency := range j.Awaits {
		if other := b.jobs[dependency.Job]; other != nil && !other.IsPending() {
			b.releaseAfterStart(other.ID, at)
		}
	}
}

func (b *Board) start(r *accounting.Record, known *entry, at job.Position) {
	j := describe(r, known, job.Running)
	if known == nil || known.IsPending() {
		if j.User != "" {
			b.noteStart(j.User)
		}
	}
	if known == nil {
		b.addSubjobs(r.ID, -1, at)
	}
	b.put(j, at)
}

func (b *Board) requeue(r *accounting.Record, known *entry, at job.Position) {
	j := describe(r, known, job.Queued)
	if known != nil && j.User == "" {
		j = known.Live
		j.State, j.Released = job.Queued, ""
	}
	if r.Type == 'C' {
		j.State = job.Held
	}
	parent, isSubjob := accounting.ParentOf(j.ID)
	switch {
	case j.User == "":
		b.depart(r.ID, at)
	case !isSubjob || len(r.Attrs) == 0: // Torque's subjobs wait as jobs of their own
		b.put(j, at)
	case b.jobs[parent] == nil:
		b.depart(r.ID, at)
		j.ID, j.Subjobs = parent, 1
		b.put(j, at)
	default:
		b.depart(r.ID, at)
		b.addSubjobs(r.ID, +1, at)
	}
}

// addSubjobs changes the number that wait in the array of a subjob, if id is one.
func (b *Board) addSubjobs(id string, n int, at job.Position) {
	parent, _ := accounting.ParentOf(id)
	if array := b.jobs[parent]; array != nil {
		j := array.Live
		j.Subjobs = max(j.Subjobs+n, 0)
		b.put(j, at)
	}
}

func (b *Board) update(r *accounting.Record, known *entry, at job.Position) {
	j := known.Live
	switch r.Type {
	case 'z':
		j.State, j.Released = job.Suspended, strings.Clone(r.Attrs.Get("resources_released"))
	case 'r', 'T':
		j.State, j.Released = job.Running, ""
	case 'c', 's':
		j.Resources = amounts(r)
	case 'a':
		alter(&j, r)
		// The sink alters jobs all the time. That must not keep a snapshot from showing their holds.
		if j.State == known.State && j.Priority == known.Priority {
			b.put(j, known.touched)
			b.jobs[j.ID].altered = at
			return
		}
	default:
		return
	}
	b.put(j, at)
}

func alter(j *job.Live, r *accounting.Record) {
	if holds, ok := r.Attrs.Lookup("Hold_Types"); ok && j.IsPending() {
		j.State = job.Held
		j.Awaits = nil // meeting them no longer says that the job may start
		if holds == "n" {
			j.State = job.Queued
		}
	}
	if text, ok := r.Attrs.Lookup("Priority"); ok {
		j.Priority, _ = strconv.Atoi(text) // one that is unset is 0
	}
	if project, ok := r.Attrs.Lookup("project"); ok && j.IsPending() {
		j.Project = project
	}
	if selection, ok := r.Attrs.Lookup(accounting.Requested + "select"); ok {
		j.Select = selection
	}
	kept := slices.DeleteFunc(slices.Clone(j.Resources), func(amount job.Amount) bool {
		_, altered := r.Attrs.Lookup(accounting.Requested + amount.Name)
		return altered
	})
	j.Resources = slices.Concat(kept, amounts(r))
}

// describe makes a job of a record. No Q, S or R has a job's priority, so that is taken from what is known.
func describe(r *accounting.Record, known *entry, state job.State) job.Live {
	get := r.Attrs.Get
	j := job.Live{
		ID: strings.Clone(r.ID), User: get("user"), Group: get("group"), Project: get("project"), Queue: get("queue"),
		State: state, Created: r.Attrs.Int("ctime"), Select: get(accounting.Requested + "select"), Resources: amounts(r),
	}
	if known != nil && known.Created == j.Created {
		j.Priority = known.Priority
		j.InPlaceOf = known.InPlaceOf
	}
	return j
}

func amounts(r *accounting.Record) job.Amounts {
	found := make(job.Amounts, 0, 16)
	for name, text := range r.Attrs.WithPrefix(accounting.Requested) {
		if value, unit, ok := accounting.Quantity(text); ok && unit != accounting.Seconds {
			found = append(found, job.Amount{Name: name, Value: value})
		}
	}
	if _, ok := found.Get("ncpus"); !ok { // Torque's CPUs show only in exec_host
		cpus := 0
		for _, host := range accounting.ParseHosts(r.Attrs.Get("exec_host")) {
			cpus += host.CPUs
		}
		if cpus > 0 {
			found = append(found, job.Amount{Name: "ncpus", Value: float64(cpus)})
		}
	}
	return slices.Clone(found)
}
