package plan

import (
	"slices"
	"time"
)

// Under strict ordering the scheduler drains nodes for the first job in the queue. But each job that
// ends meanwhile lowers its user's rungs, until one of those is first and fills the nodes again.
// So a job that is first when a slot comes free, and does not fit it, stays first until it starts.
//
// Only one job of each scheduler holds such a turn. Were the jobs behind it given turns while they wait
// for it, every user would soon have one, and users would start in rotation whatever they run.
// That makes it vital that a job which will never start loses its turn, and only PBS can tell: it loses
// it if other jobs keep starting and the scheduler has no estimate for it.

const (
	// A job that fits has started within this time. Until then others may overtake it,
	// or the first of several jobs that end together would decide the order.
	grace = time.Second
	// Starts in this time after a turn has come may be those of a cycle that did not know of it.
	settling = 2 * time.Second
	// One strike may come from a long cycle. Two come from starts several seconds apart.
	strikesToLose = 2
	// After this time a shape that has lost a turn can have another.
	retryStuck = time.Minute
)

type turn struct {
	job  *job
	user *user
	came time.Time
	// kept is set when another job would overtake. Until then the job needs no value but its rung.
	kept bool
	// starts is the number of starts in the log when the job was last known not to have been passed over.
	starts  int64
	strikes int
}

type turns struct {
	// current and first are by partition. first is the job that was first when the rungs last changed.
	current map[string]*turn
	first   map[string]*job
	// slotCameFree says that a job has ended since then.
	slotCameFree bool
	// stuck has the shapes that have lost a turn, and when. It forgets a shape when a job of it leaves the queue.
	stuck map[shape]time.Time
}

func newTurns() turns {
	return turns{current: map[string]*turn{}, first: map[string]*job{}, stuck: map[shape]time.Time{}}
}

func (t *turns) of(u *user) *turn {
	for _, turn := range t.current {
		if turn.user == u {
			return turn
		}
	}
	return nil
}

func (t *turns) keptOf(u *user) *job {
	if turn := t.of(u); turn != nil && turn.kept {
		return turn.job
	}
	return nil
}

func (t *turns) isStuck(j *job) bool {
	_, stuck := t.stuck[j.shape]
	return stuck
}

func (t *turns) mayHaveTurn(j *job, now time.Time) bool {
	lost, stuck := t.stuck[j.shape]
	return !stuck || now.Sub(lost) > retryStuck
}

// leave forgets a job that has started, or waits no longer.
func (t *turns) leave(j *job) {
	delete(t.stuck, j.shape)
	for partition, turn := range t.current {
		if turn.job == j {
			delete(t.current, partition)
		}
	}
	for partition, first := range t.first {
		if first == j {
			delete(t.first, partition)
		}
	}
}

// resumeTurn takes over a turn that an earlier sink kept.
func (p *Plan) resumeTurn(u *user, j *job, now time.Time) {
	partition := p.partitionOf(j)
	if p.turns.current[partition] == nil && p.turns.of(u) == nil && p.canHoldTurn(j) && !p.turns.isStuck(j) {
		p.turns.current[partition] = &turn{job: j, user: u, came: now, kept: true, starts: p.progress.Starts}
	}
}

func (p *Plan) canHoldTurn(j *job) bool {
	return j.Waiting() > 0 && !p.isResting(j) && !p.rules.Queues[j.Queue].Stopped
}

// advanceTurns follows a change of the rungs.
func (p *Plan) advanceTurns(now time.Time) {
	first := p.firstJobs()
	for partition, t := range p.turns.current {
		switch {
		case !p.canHoldTurn(t.job) || p.partitionOf(t.job) != partition:
			p.endTurn(partition)
		case !t.kept && first[partition] != t.job && now.Sub(t.came) >= grace:
			t.kept = true
			p.stale[t.user] = true
		}
	}
	if p.turns.slotCameFree {
		for partition, j := range first {
			p.offerTurn(partition, j, now)
		}
	}
	p.turns.first = first
	p.turns.slotCameFree = false
}

func (p *Plan) firstJobs() map[string]*job {
	first := map[string]*job{}
	for _, u := range p.users {
		for partition, j := range u.best {
			if first[partition] == nil || p.startsBefore(j, first[partition]) {
				first[partition] = j
			}
		}
	}
	return first
}

func (p *Plan) offerTurn(partition string, j *job, now time.Time) {
	// Where users are level, each end puts its own user first, and a wide job would never be first at an end.
	if before := p.turns.first[partition]; before != nil && p.isWider(before, j) && p.turns.mayHaveTurn(before, now) {
		j = before
	}
	u := p.users[j.User]
	if p.turns.current[partition] == nil && p.turns.of(u) == nil {
		p.turns.current[partition] = &turn{job: j, user: u, came: now, starts: p.progress.Starts}
	}
}

func (p *Plan) endTurn(partition string) {
	p.stale[p.turns.current[partition].user] = true
	delete(p.turns.current, partition)
}

// ageTurns does what depends on time alone. It reports whether a turn is due to be kept.
func (p *Plan) ageTurns(now time.Time) (due bool) {
	for partition, t := range p.turns.current {
		age := now.Sub(t.came)
		if age < settling {
			t.starts = p.progress.Starts
		}
		if age >= grace && !t.kept && p.turns.first[partition] != t.job {
			due = true
		}
	}
	return due
}

// IsTurnInDoubt reports whether other jobs have started while one holds a turn. JudgeTurns can tell why.
func (p *Plan) IsTurnInDoubt() bool {
	for _, t := range p.turns.current {
		if p.progress.Starts > t.starts {
			return true
		}
	}
	return false
}

// JudgeTurns takes the ids of the jobs for which the scheduler drains nodes.
func (p *Plan) JudgeTurns(topJobs []string, now time.Time) {
	for partition, t := range p.turns.current {
		switch {
		case slices.Contains(topJobs, t.job.ID):
			t.strikes = 0 // the others were backfilled around it
		case p.progress.Starts > t.starts:
			t.strikes++
		}
		t.starts = p.progress.Starts
		if t.strikes == strikesToLose {
			p.turns.stuck[t.job.shape] = now
			p.endTurn(partition)
			p.markAllStale()
		}
	}
}
