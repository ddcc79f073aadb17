package plan

import (
	"cmp"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/ladder"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// ExactRungs is how many of a user's first jobs are kept at exactly their rung. Each end shifts
// all of a user's rungs, so the jobs behind these may drift, by more the further back they are.
const ExactRungs = 16

// Alter is a difference to write.
type Alter struct {
	ID       string
	Settings []pbs.Setting
	// Urgent alters decide who starts next. The others only matter if the jobs before them cannot start.
	Urgent bool

	job    *job
	values values
	// rank is the better of the job's old and new rung: how soon the scheduler could get it wrong.
	rank int
}

// Next returns the alter that matters most, and the number that are due in all.
func (p *Plan) Next(now time.Time) (next Alter, due int) {
	for j, until := range p.resting {
		if !now.Before(until) {
			p.stale[p.users[j.User]] = true
			delete(p.resting, j)
		}
	}
	for u := range p.stale {
		if p.alters[u] = p.altersOf(u); len(p.alters[u]) == 0 {
			delete(p.alters, u)
		}
		delete(p.stale, u)
	}
	for _, alters := range p.alters {
		if due == 0 || alters[0].before(&next) {
			next = alters[0]
		}
		due += len(alters)
	}
	return next, due
}

func (a *Alter) before(other *Alter) bool {
	if a.Urgent != other.Urgent {
		return a.Urgent
	}
	return cmp.Or(cmp.Compare(a.rank, other.rank), cmp.Compare(a.job.Created, other.job.Created), cmp.Compare(a.ID, other.ID)) < 0
}

// altersOf lists a user's differences: the urgent ones, then the others, each in order of submission.
func (p *Plan) altersOf(u *user) []Alter {
	policy := p.cfg.Priority.Policy
	var urgent, later []Alter
	ahead, floor := 0, 0
	for _, j := range u.jobs {
		if _, rests := p.resting[j]; rests {
			if j.keepsRung && j.Waiting() > 0 {
				ahead++
			}
			continue
		}
		wanted, isFirst := j.actual, false
		switch {
		case policy == config.NoPolicy:
		case j.Waiting() > 0:
			wanted.rung, isFirst = settle(policy, j.actual.rung, ladder.Rung(policy, u.running, ahead), ahead, floor), ahead < p.depth
			ahead, floor = ahead+1, wanted.rung
		case j.actual.rung != missing:
			wanted.rung = ladder.Unranked // a release is not logged, and an old rung would then jump the queue
		}
		if p.ownerOf != nil {
			if j.wantedOwner == missing {
				j.wantedOwner = p.ownerOf(j.Job)
			}
			wanted.owner = j.wantedOwner
		}
		if wanted == j.actual {
			continue
		}
		alter := p.alter(j, wanted)
		jumpsQueue := wanted.rung > j.actual.rung && j.actual.rung != missing && j.actual.rung < ladder.Rung(policy, u.running, p.depth)
		changesSide := wanted.owner != j.actual.owner && max(wanted.owner, j.actual.owner) >= p.cfg.Owners.Member
		if alter.Urgent = isFirst || jumpsQueue || changesSide && j.Waiting() > 0; alter.Urgent {
			urgent = append(urgent, alter)
		} else {
			later = append(later, alter)
		}
	}
	return append(urgent, later...)
}

// settle leaves a deep job's value alone if it is near its rung. No value is below floor,
// that of the job before, so that the user's own order holds.
func settle(policy string, actual, rung, ahead, floor int) int {
	if policy != config.Ladder || ahead < ExactRungs {
		return rung
	}
	slack := (ahead - ExactRungs) / 2
	if actual != ladder.Unranked && actual >= max(floor, rung-slack) && actual <= rung+slack {
		return actual
	}
	return max(rung, floor)
}

func (p *Plan) alter(j *job, wanted values) Alter {
	alter := Alter{ID: j.ID, job: j, values: wanted, rank: wanted.rung}
	if wanted.rung != j.actual.rung {
		alter.Settings = append(alter.Settings, pbs.Setting{Resource: p.cfg.Priority.Resource, Value: wanted.rung})
	}
	if wanted.owner != j.actual.owner {
		alter.Settings = append(alter.Settings, pbs.Setting{Resource: p.cfg.Owners.Resource, Value: wanted.owner})
	}
	if j.actual.rung != missing {
		alter.rank = min(alter.rank, j.actual.rung)
	}
	return alter
}
