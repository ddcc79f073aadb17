package usage

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// changeUser returns a user whose figures are about to change.
func (b *Board) changeUser(name string) *user {
	u := b.users[name]
	if u == nil {
		u = &user{holdings: map[job.Account]*holding{}}
		b.users[name] = u
	}
	b.changedUsers[name] = true
	return u
}

// count adds a job to its user's figures, or with sign -1 takes it away. Nothing else changes them.
func (b *Board) count(live *job.Live, sign int) {
	u := b.changeUser(live.User)
	if u.queued > 0 {
		tally(b.waitingWith, u.running, -1)
	}
	u.jobs += sign
	switch live.State {
	case job.Running:
		u.running += sign
	case job.Suspended:
		u.suspended += sign
	case job.Queued, job.Held:
		u.queued += sign * live.Waiting()
	}
	if u.queued > 0 {
		tally(b.waitingWith, u.running, +1)
	}
	if !live.IsPending() {
		b.countHolding(u, live, sign)
	}
}

func (b *Board) countHolding(u *user, live *job.Live, sign int) {
	account := live.Account()
	h := u.holdings[account]
	if h == nil {
		h = &holding{requested: jobsWith{}}
		u.holdings[account] = h
	}
	h.started += sign
	if live.State == job.Running {
		h.running += sign
	}
	for _, amount := range live.Resources {
		amount.Value = b.held(live, amount)
		if amount.Value > 0 && amount.IsPossible() {
			tally(h.requested, amount, sign)
		}
	}
	// Other jobs may use the nodes of one that is suspended.
	if live.State == job.Running && b.measure.Exclusive != job.ExclusiveRequested {
		u.countSpare(live, sign)
	}
	if h.started == 0 {
		delete(u.holdings, account)
	}
}

// countSpare counts what a job's whole nodes have beyond its request.
func (u *user) countSpare(live *job.Live, sign int) {
	for _, amount := range live.WholeNodes {
		requested, _ := live.Resources.Get(amount.Name)
		amount.Value -= requested
		if amount.Value <= 0 || !amount.IsPossible() {
			continue
		}
		if u.spare == nil {
			u.spare = jobsWith{}
		}
		tally(u.spare, amount, sign)
	}
}

// tally changes a count, and keeps none that is zero.
func tally[K comparable](counts map[K]int, key K, by int) {
	counts[key] += by
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// held is how much of an amount a started job has not released.
func (b *Board) held(live *job.Live, amount job.Amount) float64 {
	switch {
	case live.State == job.Running:
		return amount.Value
	case live.Released == "": // the server releases everything
		return 0
	// Released names only what is on nodes. Of a licence, only the server's setting tells.
	case slices.Contains(b.ServerReleases, amount.Name), slices.Contains(b.measure.ReleasedOnSuspend, amount.Name):
		return 0
	}
	return amount.Value - accounting.ReleasedAmount(live.Released, amount.Name)
}

// judgeStart counts a start that is about to happen, and whether someone who runs fewer jobs has one queued.
func (b *Board) judgeStart(name string) {
	b.Starts++
	running := 0
	if u := b.users[name]; u != nil {
		running = u.running
	}
	for theirs := range b.waitingWith {
		if theirs < running {
			b.UnfairStarts++
			return
		}
	}
}
