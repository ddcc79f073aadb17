// Package limits tells which waiting jobs could not start even on free nodes: those in a stopped
// queue or a future reservation, at a run limit, or short of a licence.
//
// The scheduler's comments cannot tell. On a full cluster it looks no further than the CPUs.
package limits

import (
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Entity is whose jobs a limit counts together.
type Entity int

// The entities of PBS's limits.
const (
	Everyone Entity = iota
	User
	Group
	Project
)

// Pool is an amount that some jobs share, such as the server's licences or one user's jobs in one queue.
type Pool struct {
	// Queue is empty for the whole server.
	Queue  string
	Entity Entity
	// Name is the entity's. In a limit, an empty name stands for each one that has no limit of its own.
	Name string
	// Resource is empty for the number of running jobs.
	Resource string
}

// Queue is the state of a queue.
type Queue struct {
	Stopped bool
	// Partition says which scheduler serves the queue. It is empty for the default one.
	Partition string
}

// Rules are a server's queues and limits.
type Rules struct {
	Queues map[string]Queue

	sizes map[Pool]float64
	// kinds has the pools of each queue, without their names.
	kinds map[string][]Pool
}

// NewRules returns rules that let every job start.
func NewRules() *Rules {
	return &Rules{Queues: map[string]Queue{}, sizes: map[Pool]float64{}, kinds: map[string][]Pool{}}
}

// Limit gives a pool its size. Of two sizes, the smaller holds.
func (r *Rules) Limit(pool Pool, size float64) {
	if other, ok := r.sizes[pool]; !ok || size < other {
		r.sizes[pool] = size
	}
	pool.Name = ""
	if !slices.Contains(r.kinds[pool.Queue], pool) {
		r.kinds[pool.Queue] = append(r.kinds[pool.Queue], pool)
	}
}

// Equal reports whether two sets of rules say the same.
func (r *Rules) Equal(other *Rules) bool {
	return maps.Equal(r.Queues, other.Queues) && maps.Equal(r.sizes, other.sizes)
}

// Demand is what a job takes from a pool of some size.
type Demand struct {
	Pool         Pool
	Amount, Size float64
}

// Demands returns what a job would take from the limited pools.
func (r *Rules) Demands(j *job.Live) []Demand {
	return r.demands(j.User, job.Holding{Account: j.Account(), Running: 1, Resources: j.Resources})
}

func (r *Rules) demands(user string, holding job.Holding) (demands []Demand) {
	names := [...]string{Everyone: "", User: user, Group: holding.Group, Project: holding.Project}
	for _, kind := range slices.Concat(r.kinds[""], r.kinds[holding.Queue]) {
		pool := kind
		pool.Name = names[kind.Entity]
		size, limited := r.sizes[pool]
		if !limited {
			size, limited = r.sizes[kind]
		}
		amount := float64(holding.Running)
		if pool.Resource != "" {
			amount, _ = holding.Resources.Get(pool.Resource)
		}
		if limited && amount > 0 {
			demands = append(demands, Demand{Pool: pool, Amount: amount, Size: size})
		}
	}
	return demands
}

// Amounts says how much of each pool is taken.
type Amounts map[Pool]float64

// Held adds up what started jobs have taken.
func (r *Rules) Held(users map[string]job.Usage) Amounts {
	held := Amounts{}
	if len(r.sizes) == 0 {
		return held
	}
	for name, usage := range users {
		for _, holding := range usage.Holdings {
			for _, demand := range r.demands(name, holding) {
				held[demand.Pool] += demand.Amount
			}
		}
	}
	return held
}

// Standing is what the limits say of a waiting job.
type Standing int

const (
	// Ready jobs lack nothing but nodes.
	Ready Standing = iota
	// Gathering jobs need more of a shared pool than is free, though some is. Like a wide job,
	// such a job starts only if what comes free is kept for it.
	Gathering
	// Blocked jobs cannot start until something else changes.
	Blocked
)

// Headroom follows one user's jobs in their order, as if each that is ready had started.
// So with one licence free, only the first of ten jobs that need one is ready.
type Headroom struct {
	held Amounts
	// Claimed has each pool that the jobs so far have asked of, and how much of it is theirs.
	Claimed Amounts
}

// NewHeadroom begins with what started jobs hold.
func NewHeadroom(held Amounts) *Headroom {
	return &Headroom{held: held, Claimed: Amounts{}}
}

// Claim judges the user's next job, and if that is ready counts its demands as taken.
func (h *Headroom) Claim(demands []Demand) Standing {
	standing := Ready
	for _, demand := range demands {
		standing = max(standing, h.judge(demand))
	}
	for _, demand := range demands {
		claimed := h.Claimed[demand.Pool]
		if standing == Ready {
			claimed += demand.Amount
		}
		h.Claimed[demand.Pool] = claimed
	}
	return standing
}

func (h *Headroom) judge(demand Demand) Standing {
	free := demand.Size - h.held[demand.Pool]
	couldGather := 0 < free && free < demand.Amount && demand.Amount <= demand.Size
	switch {
	case demand.Amount <= free-h.Claimed[demand.Pool]:
		return Ready
	case demand.Pool.Entity == Everyone && couldGather:
		return Gathering
	}
	return Blocked
}
