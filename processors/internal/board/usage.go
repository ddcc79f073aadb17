package board

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

type user struct {
	running, suspended, queued int
	holdings                   map[job.Account]*holding
	reported                   *job.Usage
}

// holding is a user's started jobs of one account.
type holding struct {
	started, running int
	// jobsWith counts the jobs that hold each amount. A running sum of floats would drift, and could end below zero.
	jobsWith map[job.Amount]int
}

func (h *holding) sums() (sums job.Amounts) {
	for _, amount := range slices.SortedFunc(maps.Keys(h.jobsWith), job.Amount.Compare) {
		if len(sums) == 0 || sums[len(sums)-1].Name != amount.Name {
			sums = append(sums, job.Amount{Name: amount.Name})
		}
		sums[len(sums)-1].Value += amount.Value * float64(h.jobsWith[amount])
	}
	return sums
}

func compareAccounts(a, b job.Account) int {
	return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Project, b.Project))
}

func (b *Board) usage(name string) job.Usage {
	u := b.users[name]
	usage := job.Usage{
		User: name, Running: u.running, Suspended: u.suspended, Queued: u.queued,
		Resources: map[string]float64{},
	}
	for _, account := range slices.SortedFunc(maps.Keys(u.holdings), compareAccounts) {
		held := u.holdings[account]
		sums := held.sums()
		usage.Holdings = append(usage.Holdings, job.Holding{Account: account, Running: held.running, Resources: sums})
		for _, sum := range sums {
			if b.measure.counts(sum.Name) {
				usage.Resources[sum.Name] += sum.Value
			}
		}
	}
	return usage
}

// report returns the usage, and whether it differs from the last one reported.
func (b *Board) report(name string) (usage job.Usage, differs bool) {
	u := b.users[name]
	usage = b.usage(name)
	differs = !reflect.DeepEqual(u.reported, &usage)
	u.reported = &usage
	return usage, differs
}

func (b *Board) user(name string) *user {
	u := b.users[name]
	if u == nil {
		u = &user{holdings: map[job.Account]*holding{}}
		b.users[name] = u
	}
	b.changedUsers[name] = true
	return u
}

// count adds a job to its user's figures, or with sign -1 takes it away.
func (b *Board) count(j *job.Live, sign int) {
	u := b.user(j.User)
	if u.queued > 0 {
		tally(b.waitingWith, u.running, -1)
	}
	switch j.State {
	case job.Running:
		u.running += sign
	case job.Suspended:
		u.suspended += sign
	case job.Queued, job.Held:
		u.queued += sign * j.Waiting()
	}
	if u.queued > 0 {
		tally(b.waitingWith, u.running, +1)
	}
	if !j.IsPending() {
		b.countHolding(u, j, sign)
	}
}

func (b *Board) countHolding(u *user, j *job.Live, sign int) {
	account := j.Account()
	h := u.holdings[account]
	if h == nil {
		h = &holding{jobsWith: map[job.Amount]int{}}
		u.holdings[account] = h
	}
	h.started += sign
	if j.State == job.Running {
		h.running += sign
	}
	for _, amount := range j.Resources {
		amount.Value = b.held(j, amount)
		if amount.Value > 0 {
			tally(h.jobsWith, amount, sign)
		}
	}
	if h.started == 0 {
		delete(u.holdings, account)
	}
}

func tally[K comparable](counts map[K]int, key K, by int) {
	if counts[key] += by; counts[key] == 0 {
		delete(counts, key)
	}
}

// held is how much of an amount a started job has not released.
func (b *Board) held(j *job.Live, amount job.Amount) float64 {
	if j.State == job.Running {
		return amount.Value
	}
	// resources_released names only what is on nodes. Of a licence, only the server's setting tells.
	if j.Released == "" || slices.Contains(b.ServerReleases, amount.Name) || slices.Contains(b.measure.ReleasedOnSuspend, amount.Name) {
		return 0
	}
	for _, vnode := range accounting.ParseVnodes(j.Released) {
		if released, _, ok := accounting.Quantity(vnode.Resources.Get(amount.Name)); ok {
			amount.Value -= released
		}
	}
	return amount.Value
}

// noteStart judges a start that is about to be counted.
func (b *Board) noteStart(name string) {
	b.Starts++
	running := b.user(name).running
	for fewer := range b.waitingWith {
		if fewer < running {
			b.UnfairStarts++
			return
		}
	}
}

// measure says which of a job's numbers are amounts that it holds. The log does not tell.
type measure struct {
	config.Usage
	ignored map[string]bool
}

func newMeasure(cfg *config.Config) measure {
	m := measure{Usage: cfg.Usage, ignored: map[string]bool{}}
	for _, name := range slices.Concat(cfg.Attributes, []string{
		cfg.Priority.Resource, cfg.Owners.Resource,
		// PBS's limits and shapes
		"walltime", "soft_walltime", "min_walltime", "max_walltime", "cput", "pcput", "pmem", "pvmem", "file", "nice",
		"nodect", "nodes", "neednodes", "select", "mpiprocs", "ompthreads",
		// EDH's settings for each node
		"root_size", "scratch_size", "scratch_iops", "fsx_lustre_size", "spot_price", "spot_allocation_count",
	}) {
		m.ignored[name] = true
	}
	return m
}

func (m measure) counts(name string) bool {
	if len(m.Resources) > 0 {
		return slices.Contains(m.Resources, name)
	}
	return !m.ignored[name]
}
