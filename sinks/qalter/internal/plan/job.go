package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/qstream-hpc/qstream/internal/limits"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// missing is the value of a resource that a job does not carry.
const missing = math.MinInt32

// values are a job's rung and owner priority.
type values struct{ rung, owner int }

// shape stands for all that a job asks for. If one job of a shape cannot start, neither can the others.
type shape = unique.Handle[string]

type job struct {
	*wire.Job
	shape   shape
	demands []limits.Demand

	// wanted is the job's place on the ladder. Its owner is missing until the owner policy has been asked.
	wanted values
	// logged is what the log or a snapshot last said. actual differs while a write of ours has yet to show there.
	logged, actual values
	// written is the time of our latest write, and echoed says that the logged values have changed since.
	written time.Time
	echoed  bool
	// cameKept says that the job had a kept turn when this sink first saw it, and has not been ranked since.
	cameKept bool
	// failures counts the alters that have failed in a row. keepsRung says that the job takes a turn while it rests.
	failures  int
	keepsRung bool
}

// describe works out what follows from a job's request.
func (p *Plan) describe(j *job) {
	j.shape = p.shapeOf(j.Job)
	j.demands = p.rules.Demands(j.Job)
	j.wanted.owner = missing
}

func (p *Plan) shapeOf(j *wire.Job) shape {
	return unique.Make(fmt.Sprint(j.Queue, " ", j.Select, p.requested(j)))
}

// requested is a job's resources without our own.
func (p *Plan) requested(j *wire.Job) wire.Amounts {
	amounts := slices.DeleteFunc(slices.Clone(j.Resources), func(amount wire.Amount) bool {
		return amount.Name == p.cfg.Priority.Resource || amount.Name == p.cfg.Owners.Resource
	})
	slices.SortFunc(amounts, wire.Amount.Compare)
	return amounts
}

// isWider reports whether a job asks for more of anything than another does.
func (p *Plan) isWider(j, other *job) bool {
	return slices.ContainsFunc(p.requested(j.Job), func(amount wire.Amount) bool {
		others, _ := other.Resources.Get(amount.Name)
		return amount.Value > others
	})
}

func (p *Plan) carried(j *wire.Job) values {
	value := func(resource string) int {
		amount, ok := j.Resources.Get(resource)
		if !ok {
			return missing
		}
		return int(min(max(amount, missing+1), math.MaxInt32))
	}
	return values{rung: value(p.cfg.Priority.Resource), owner: value(p.cfg.Owners.Resource)}
}

func (p *Plan) partitionOf(j *job) string { return p.rules.Queues[j.Queue].Partition }

// startsBefore compares two jobs as the scheduler will, once they have their wanted values.
func (p *Plan) startsBefore(j, other *job) bool {
	byRung := cmp.Compare(j.wanted.rung, other.wanted.rung)
	byOwner := cmp.Compare(other.wanted.owner, j.wanted.owner)
	order := cmp.Or(byRung, byOwner)
	if p.cfg.Owners.First {
		order = cmp.Or(byOwner, byRung)
	}
	if order == 0 {
		order = j.Place().Compare(other.Place())
	}
	return order < 0
}
