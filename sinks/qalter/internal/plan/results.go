package plan

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Done records the result of the alter that Next gave.
func (p *Plan) Done(alter Alter, result pbs.Result, now time.Time) {
	j := alter.job
	u := p.users[j.User]
	if result != pbs.Altered {
		j.failures++
		j.keepsRung = result != pbs.Gone && result != pbs.Refused
		p.resting[j] = now.Add(restAfter(result, j.failures))
		p.stale[u] = true
		return
	}
	j.failures = 0
	j.actual = alter.values
	j.written = now
	j.echoed = false
	j.reordered = false
	p.unconfirmed[j] = true

	p.alters[u] = p.alters[u][1:]
	if len(p.alters[u]) == 0 {
		delete(p.alters, u)
	}
}

// restAfter is how long a job is left alone after some failures in a row. News of the job ends the rest sooner.
func restAfter(result pbs.Result, failures int) time.Duration {
	switch result {
	case pbs.Started:
		return time.Minute
	// The cause of these is unlikely to be the job, but if it is, the others must get their turn.
	case pbs.NotAllowed, pbs.NoResource:
		return 6 * time.Second << min(failures-1, 4)
	case pbs.Unreachable:
		return 3 * time.Second * time.Duration(min(failures-1, 1))
	default:
		return 10 * time.Minute
	}
}

// IsResting reports whether some job is left alone after a failure.
func (p *Plan) IsResting() bool { return len(p.resting) > 0 }

func (p *Plan) isResting(j *entry) bool {
	_, rests := p.resting[j]
	return rests
}

func (p *Plan) endRests(now time.Time) {
	for j, until := range p.resting {
		if !now.Before(until) {
			p.stale[p.users[j.User]] = true
			delete(p.resting, j)
		}
	}
}

// confirm goes back to the server's word on a job once that word is newer than our write.
// Time alone does not tell, since older servers log no alters.
func (p *Plan) confirm(progress wire.Progress) {
	for j := range p.unconfirmed {
		if j.echoed && progress.Current.After(j.written) || progress.Snapshot.After(j.written) {
			delete(p.unconfirmed, j)
			p.believeLog(j)
		}
	}
}

func (p *Plan) believeLog(j *entry) {
	if j.actual != j.logged {
		p.adoptLogged(j)
	}
}

// adoptLogged takes values that this sink has not written.
func (p *Plan) adoptLogged(j *entry) {
	j.actual = j.logged
	j.keptByAnother = j.logged.rung == policy.Kept
	p.stale[p.users[j.User]] = true
}
