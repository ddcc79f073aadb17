package usage

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Snapshot is the server's own list of its jobs.
type Snapshot struct {
	// Position is where the log ended just before the listing began.
	Position job.Position
	Jobs     []job.Live
	// ReleasedOnSuspend is the server's restrict_res_to_release_on_suspend.
	ReleasedOnSuspend []string
}

// Correct makes the board agree with a snapshot, apart from the jobs that have a later record.
// It returns how many jobs it added, removed or found in another state. A snapshot that is too
// old to tell which jobs have such a record is not applied: see departures.
func (b *Board) Correct(snapshot Snapshot) (corrections int, applied bool) {
	taken := snapshot.Position
	if taken.Before(b.departures.horizon) {
		return 0, false
	}
	b.departures.raiseHorizon(taken) // an older snapshot must not undo this one
	if len(snapshot.ReleasedOnSuspend) > 0 {
		b.setServerReleases(snapshot.ReleasedOnSuspend)
	}

	isListed := make(map[string]bool, len(snapshot.Jobs))
	for _, listed := range snapshot.Jobs {
		listed.Note = nil
		isListed[listed.ID] = true
		switch {
		case listed.Queue == job.DoorbellQueue:
		case b.hasRecordSince(listed.ID, taken):
			b.learnOrder(&listed)
		case b.believe(listed, taken):
			corrections++
		}
	}
	for id := range b.jobs {
		if !isListed[id] && !b.hasRecordSince(id, taken) {
			b.take(id)
			corrections++
		}
	}
	return corrections, true
}

// hasRecordSince reports whether the log has spoken of a job at or after a position.
func (b *Board) hasRecordSince(id string, since job.Position) bool {
	if known := b.jobs[id]; known != nil {
		return isSince(known.touched, since)
	}
	return b.departures.hasSince(id, since)
}

func isSince(record, since job.Position) bool { return record.File != "" && !record.Before(since) }

// believe takes a job as it is listed, and reports whether the board had its state wrong.
func (b *Board) believe(listed job.Live, taken job.Position) (wasWrong bool) {
	known := b.jobs[listed.ID]
	if known == nil {
		b.put(listed, job.Position{})
		return true
	}
	wasWrong = known.State != listed.State || known.Subjobs != listed.Subjobs
	if !wasWrong && listed.Released == "" {
		listed.Released = known.Released // only an operator's listing shows it
	}
	if !known.IsPending() && !listed.IsPending() {
		listed.WholeNodes = known.WholeNodes // no listing shows it
	}
	if isSince(known.altered, taken) {
		listed.Resources = known.Resources
		listed.Select = known.Select
	}
	if !sameJob(&known.Live, &listed) {
		b.put(listed, job.Position{})
	}
	return wasWrong
}

// learnOrder takes from a listing what no later record can have said: a job's
// place, and the priority that it was submitted with.
func (b *Board) learnOrder(listed *job.Live) {
	known := b.jobs[listed.ID]
	if known == nil || known.Created != listed.Created {
		return
	}
	live := known.Live
	live.Priority = cmp.Or(live.Priority, listed.Priority)
	live.InPlaceOf = listed.InPlaceOf
	if !sameJob(&known.Live, &live) {
		b.put(live, known.touched)
	}
}

func sameJob(a, b *job.Live) bool {
	sameOwner := a.User == b.User && a.Account() == b.Account()
	sameState := a.State == b.State && a.Subjobs == b.Subjobs && a.Released == b.Released
	sameOrder := a.Created == b.Created && a.Priority == b.Priority && a.InPlaceOf == b.InPlaceOf
	sameRequest := a.Select == b.Select && sameAmounts(a.Resources, b.Resources) && slices.Equal(a.Awaits, b.Awaits)
	return sameOwner && sameState && sameOrder && sameRequest
}

// sameAmounts ignores their order, in which the log and the listing differ.
func sameAmounts(a, b job.Amounts) bool {
	isMissing := func(amount job.Amount) bool { return !slices.Contains(b, amount) }
	return len(a) == len(b) && !slices.ContainsFunc(a, isMissing)
}

// setServerReleases recounts the suspended jobs, since what they hold depends on the setting.
func (b *Board) setServerReleases(names []string) {
	recount := func(sign int) {
		for _, known := range b.jobs {
			if known.State == job.Suspended {
				b.count(&known.Live, sign)
			}
		}
	}
	recount(-1)
	b.ServerReleases = names
	recount(+1)
}
