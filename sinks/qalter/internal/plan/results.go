package plan

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/policy"
)

// Result is what came of an alter.
type Result int

const (
	// Written means that the job has the values now.
	Written Result = iota
	// Started means that the job runs, which the log has yet to show.
	Started
	// Unalterable means that the job is gone, or that the server will not alter it. It gives up its rung.
	Unalterable
	// Misconfigured means that the sink lacks its rights, or the server the resource.
	Misconfigured
	// Unreachable means that the server is down or slow.
	Unreachable
)

// Done records the result of the alter that Next gave. No Update may come between the two.
func (p *Plan) Done(alter Alter, result Result, now time.Time) {
	j := alter.job
	if result != Written {
		j.failures++
		j.keepsRung = result != Unalterable
		p.resting[j] = now.Add(restAfter(result, j.failures))
		p.stale[p.users[j.User]] = true
		return
	}
	j.failures = 0
	j.actual = alter.values
	j.written = now
	j.echoed = false
	j.reordered = false
	p.unconfirmed[j] = true
	p.due.set(alter.holder, alter.holder.alters[1:])
}

// restAfter is how long a job is left alone after some failures in a row. News of the job ends the rest sooner.
func restAfter(result Result, failures int) time.Duration {
	switch result {
	case Started:
		return time.Minute
	// The cause of these is unlikely to be the job, but if it is, the others must get their turn.
	case Misconfigured:
		return 6 * time.Second << min(failures-1, 4)
	case Unreachable:
		if failures == 1 {
			return 0
		}
		return 3 * time.Second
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
func (p *Plan) confirm(progress Progress) {
	for j := range p.unconfirmed {
		isInLog := j.echoed && progress.Current.After(j.written)
		if isInLog || progress.Snapshot.After(j.written) {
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
