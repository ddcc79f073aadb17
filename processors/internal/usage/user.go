package usage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// user is the sums over one user's live jobs. Board.count keeps them.
type user struct {
	// jobs counts those in any state.
	jobs                       int
	running, suspended, queued int
	holdings                   map[job.Account]*holding
	// reported is what Changes last said of the user.
	reported *job.Usage
}

// holding is a user's started jobs of one account.
type holding struct {
	started, running int
	requested        jobsWith
	// spare is what whole nodes have beyond their jobs' requests.
	spare jobsWith
}

// jobsWith counts the jobs that hold each amount. A running sum of floats would drift, and could end below zero.
type jobsWith map[job.Amount]int

func (j jobsWith) sums() (sums job.Amounts) {
	if len(j) == 0 {
		return nil
	}
	for _, amount := range slices.SortedFunc(maps.Keys(j), job.Amount.Compare) {
		sums.Add(amount.Name, amount.Value*float64(j[amount]))
	}
	return sums
}

func (u *user) usage(name string, measure measure) job.Usage {
	usage := job.Usage{
		User: name, Running: u.running, Suspended: u.suspended, Queued: u.queued,
		Resources: map[string]float64{},
	}
	add := func(sums job.Amounts) {
		for _, sum := range sums {
			if measure.counts(sum.Name) {
				usage.Resources[sum.Name] += sum.Value
			}
		}
	}
	for _, account := range slices.SortedFunc(maps.Keys(u.holdings), compareAccounts) {
		held := u.holdings[account]
		holding := job.Holding{
			Account: account, Running: held.running, Resources: held.requested.sums(), Spare: held.spare.sums(),
		}
		usage.Holdings = append(usage.Holdings, holding)
		add(holding.Resources)
		add(holding.Spare)
	}
	return usage
}

func compareAccounts(a, b job.Account) int {
	return cmp.Or(
		cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Group, b.Group),
		cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name),
	)
}

func sameUsage(a, b *job.Usage) bool {
	sameCounts := a.Running == b.Running && a.Suspended == b.Suspended && a.Queued == b.Queued
	sameResources := maps.Equal(a.Resources, b.Resources)
	return sameCounts && sameResources && slices.EqualFunc(a.Holdings, b.Holdings, func(a, b job.Holding) bool {
		sameAmounts := slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Spare, b.Spare)
		return a.Account == b.Account && a.Running == b.Running && sameAmounts
	})
}
