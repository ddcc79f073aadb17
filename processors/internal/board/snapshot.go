package board

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// A listing takes longer the more jobs there are, so the memory of departures grows with them.
const leastDepartures = 1024

// depart removes a job, and remembers that it had a record here.
func (b *Board) depart(id string, at job.Position) {
	b.take(id)
	if len(b.departed[0]) >= max(leastDepartures, len(b.jobs)/4) {
		b.raiseHorizon(b.turned)
		b.departed, b.turned = [2]map[string]job.Position{{}, b.departed[0]}, at
		b.turned.Offset++
	}
	b.departed[0][strings.Clone(id)] = at
}

func (b *Board) raiseHorizon(to job.Position) {
	if b.horizon.Before(to) {
		b.horizon = to
	}
}

// hasRecordSince reports whether the log has spoken of a job at or after a position.
func (b *Board) hasRecordSince(id string, since job.Position) bool {
	if j := b.jobs[id]; j != nil {
		return j.touched.File != "" && !j.touched.Before(since)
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
	for _, j := range snapshot.Jobs {
		listed[j.ID] = true
		if j.Queue == job.DoorbellQueue {
			continue
		}
		if b.hasRecordSince(j.ID, snapshot.Position) {
			b.learnOrder(&j)
			continue
		}
		known := b.jobs[j.ID]
		if known == nil || known.State != j.State || known.Subjobs != j.Subjobs {
			corrections++
		} else if j.Released == "" {
			j.Released = known.Released // only an operator's listing shows it
		}
		if known != nil && known.altered.File != "" && !known.altered.Before(snapshot.Position) {
			j.Resources, j.Select = known.Resources, known.Select
		}
		if known == nil || !same(&known.Live, &j) {
			b.put(j, job.Position{})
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
func (b *Board) learnOrder(listed *job.Live) {
	known := b.jobs[listed.ID]
	if known == nil || known.Created != listed.Created {
		return
	}
	j := known.Live
	j.Priority = cmp.Or(j.Priority, listed.Priority)
	j.InPlaceOf = listed.InPlaceOf
	if !same(&known.Live, &j) {
		b.put(j, known.touched)
	}
}

func same(a, b *job.Live) bool {
	sameOwner := a.User == b.User && a.Account() == b.Account()
	sameState := a.State == b.State && a.Subjobs == b.Subjobs && a.Released == b.Released && slices.Equal(a.Awaits, b.Awaits)
	sameOrder := a.Created == b.Created && a.Priority == b.Priority && a.InPlaceOf == b.InPlaceOf
	return sameOwner && sameState && sameOrder && a.Select == b.Select && sameAmounts(a.Resources, b.Resources)
}

// sameAmounts ignores their order, in which the log and the listing differ.
func sameAmounts(a, b job.Amounts) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(amount job.Amount) bool { return !slices.Contains(b, amount) })
}

// setServerReleases recounts the suspended jobs, since what they hold depends on the setting.
func (b *Board) setServerReleases(names []string) {
	recount := func(sign int) {
		for _, j := range b.jobs {
			if j.State == job.Suspended {
				b.count(&j.Live, sign)
			}
		}
	}
	recount(-1)
	b.ServerReleases = names
	recount(+1)
}
