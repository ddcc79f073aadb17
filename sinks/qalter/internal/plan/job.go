package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

// missing is the value of a resource that a job does not carry.
const missing = math.MinInt32

// values are a job's rung and owner priority.
type values struct{ rung, owner int }

// shape stands for all that a job asks for. If one job of a shape cannot start, neither can the others.
type shape = unique.Handle[string]

type entry struct {
	*job.Live
	policy.Standing
	// size is what the job counts for in the policy's measure.
	size    float64
	shape   shape
	demands []limits.Demand

	// wanted is the job's place on the ladder. Its owner is missing until the owner policy has been asked.
	wanted values
	// logged is what the log or a snapshot last said. actual differs while a write of ours has yet to show there.
	logged, actual values
	// written is the time of our latest write, and echoed says that the logged values have changed since.
	written time.Time
	echoed  bool
	// keptByAnother says that another sink has kept the job's turn, and that this one has yet to take that over.
	keptByAnother bool
	// reordered says that its user has moved it since our latest write.
	reordered bool
	// failures counts the alters that have failed in a row. keepsRung says that the job takes a turn while it rests.
	failures  int
	keepsRung bool
}

// describe works out what follows from a job's request.
func (p *Plan) describe(j *entry) {
	j.Standing = p.sharing.StandingOf(j.Live)
	j.size = p.sharing.SizeOf(j.Live)
	j.shape = p.shapeOf(j.Live)
	j.demands = p.rules.Demands(j.Live)
	j.wanted.owner = missing
}

func (p *Plan) shapeOf(j *job.Live) shape {
	requested := slices.DeleteFunc(slices.Clone(j.Resources), func(amount job.Amount) bool {
		return amount.Name == p.priority.Resource || amount.Name == p.owners.Resource
	})
	slices.SortFunc(requested, job.Amount.Compare)
	return unique.Make(fmt.Sprint(j.Queue, " ", j.Select, requested))
}

// isWider reports whether a job needs more of the nodes than another, and so may not fit where that one does.
func isWider(j, other *entry) bool {
	return slices.ContainsFunc([]string{"ncpus", "ngpus", "nodect"}, func(resource string) bool {
		own, _ := j.Resources.Get(resource)
		others, named := other.Resources.Get(resource)
		return named && own > others
	})
}

func (p *Plan) carried(j *job.Live) values {
	value := func(resource string) int {
		amount, ok := j.Resources.Get(resource)
		if !ok {
			return missing
		}
		return int(min(max(amount, missing+1), math.MaxInt32))
	}
	return values{rung: value(p.priority.Resource), owner: value(p.owners.Resource)}
}

func (p *Plan) partitionOf(j *entry) string { return p.rules.Queues[j.Queue].Partition }

// startsBefore compares two jobs as the scheduler will, once they have their wanted values.
func (p *Plan) startsBefore(j, other *entry) bool { return p.compareStarts(j, other) < 0 }

func (p *Plan) compareStarts(j, other *entry) int {
	byRung := cmp.Compare(j.wanted.rung, other.wanted.rung)
	byOwner := cmp.Compare(other.wanted.owner, j.wanted.owner)
	order := p.owners.Order(byRung, byOwner)
	if order == 0 {
		order = j.Place().Compare(other.Place())
	}
	return order
}
