package usage

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/policy"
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
	u.jobs += sign
	switch live.State {
	case job.Running:
		u.running += sign
	case job.Suspended:
		u.suspended += sign
	case job.Queued, job.Held:
		u.queued += sign * live.Waiting()
	}
	b.fairness.count(live, b.measured(live), sign)
	if !live.IsPending() {
		b.countHolding(u, live, sign)
	}
}

func (b *Board) countHolding(u *user, live *job.Live, sign int) {
	account := live.Account()
	h := u.holdings[account]
	if h == nil {
		h = &holding{requested: jobsWith{}, spare: jobsWith{}}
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
	for _, amount := range live.WholeNodes {
		amount.Value = b.spare(live, amount)
		if amount.Value > 0 && amount.IsPossible() {
			tally(h.spare, amount, sign)
		}
	}
	if h.started == 0 {
		delete(u.holdings, account)
	}
}

// spare is how much of an amount of a started job's whole nodes lies beyond its request.
func (b *Board) spare(live *job.Live, whole job.Amount) float64 {
	// Other jobs may use the nodes of one that is suspended.
	if live.State != job.Running || b.measure.Exclusive == job.ExclusiveRequested {
		return 0
	}
	requested, _ := live.Resources.Get(whole.Name)
	return max(whole.Value-requested, 0)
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

// measured is what a job holds of the policy's measure.
func (b *Board) measured(live *job.Live) float64 {
	name := b.fairness.sharing.Measure()
	switch {
	case live.IsPending(), name == policy.Jobs && live.State != job.Running:
		return 0
	case name == policy.Jobs:
		return 1
	}
	requested := job.Amount{Name: name, Value: b.fairness.sharing.SizeOf(live)}
	whole, _ := live.WholeNodes.Get(name)
	return max(b.held(live, requested), 0) + b.spare(live, job.Amount{Name: name, Value: whole})
}
