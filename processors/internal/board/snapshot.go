package board

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// A listing takes longer the more jobs there are, so the memory of departures grows with them.
const leastDepartures = 1024

// depart removes a job, and remembers that it had a record here.
func (b *Board) depart(id string, at wire.Position) {
	b.take(id)
	if len(b.departed[0]) >= max(leastDepartures, len(b.jobs)/4) {
		b.raiseHorizon(b.turned)
		b.departed, b.turned = [2]map[string]wire.Position{{}, b.departed[0]}, at
		b.turned.Offset++
	}
	b.departed[0][strings.Clone(id)] = at
}

func (b *Board) raiseHorizon(to wire.Position) {
	if b.horizon.Before(to) {
		b.horizon = to
	}
}

// hasRecordSince reports whether the log has spoken of a job at or after a position.
func (b *Board) hasRecordSince(id string, since wire.Position) bool {
	if job := b.jobs[id]; job != nil {
		return job.touched.File != "" && !job.touched.Before(since)
	}
	for _, departed := range b.departed {
		if at, ok := departed[id]; ok {
			return !at.Before(since)
		}
	}
	return false
}

// Correct makes the board agree with a whole snapshot, apart from the jobs that have
// a later record. It returns how many jobs it added, removed or found in another state.
func (b *Board) Correct(snapshot *wire.SnapshotPart) (corrections int, applied bool) {
	if snapshot.Position.Before(b.horizon) {
		return 0, false
	}
	b.raiseHorizon(snapshot.Position)
	if len(snapshot.ReleasedOnSuspend) > 0 {
		b.setServerReleases(snapshot.ReleasedOnSuspend)
	}

	listed := make(map[string]bool, len(snapshot.Jobs))
	for _, job := range snapshot.Jobs {
		listed[job.ID] = true
		if job.Queue == wire.DoorbellQueue {
			continue
		}
		if b.hasRecordSince(job.ID, snapshot.Position) {
			b.learnOrder(&job)
			continue
		}
		known := b.jobs[job.ID]
		if known == nil || known.State != job.State || known.Subjobs != job.Subjobs {
			corrections++
		} else if job.Released == "" {
			job.Released = known.Released // only an operator's listing shows it
		}
		if known != nil && known.altered.File != "" && !known.altered.Before(snapshot.Position) {
			job.Resources, job.Select = known.Resources, known.Select
		}
		if known == nil || !same(&known.Job, &job) {
			b.put(job, wire.Position{})
		}
	}
	for id := range b.jobs {
		if !listed[id] && !b.hasRecordSince(id, snapshot.Position) {
			b.take(id)
			corrections++
		}
	}
	return corrections, true
}

// learnOrder takes from a listing what no later record can have said: a job's
// place, and the priority that it was submitted with.
func (b *Board) learnOrder(listed *wire.Job) {
	known := b.jobs[listed.ID]
	if known == nil || known.Created != listed.Created {
		return
	}
	job := known.Job
	job.Priority = cmp.Or(job.Priority, listed.Priority)
	job.InPlaceOf = listed.InPlaceOf
	if !same(&known.Job, &job) {
		b.put(job, known.touched)
	}
}

func same(a, b *wire.Job) bool {
	sameOwner := a.User == b.User && a.Account() == b.Account()
	sameState := a.State == b.State && a.Subjobs == b.Subjobs && a.Released == b.Released && slices.Equal(a.Awaits, b.Awaits)
	sameOrder := a.Created == b.Created && a.Priority == b.Priority && a.InPlaceOf == b.InPlaceOf
	return sameOwner && sameState && sameOrder && a.Select == b.Select && sameAmounts(a.Resources, b.Resources)
}

// sameAmounts ignores their order, in which the log and the listing differ.
func sameAmounts(a, b wire.Amounts) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(amount wire.Amount) bool { return !slices.Contains(b, amount) })
}

// setServerReleases recounts the suspended jobs, since what they hold depends on the setting.
func (b *Board) setServerReleases(names []string) {
	recount := func(sign int) {
		for _, job := range b.jobs {
			if job.State == wire.Suspended {
				b.count(&job.Job, sign)
			}
		}
	}
	recount(-1)
	b.ServerReleases = names
	recount(+1)
}
