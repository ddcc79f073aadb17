package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

// Under strict ordering the scheduler drains nodes for the first job in the queue. But each job that
// ends meanwhile lowers its user's rungs, until one of those is first and fills the nodes again.
// So a job that is first when a slot comes free, and does not fit it, stays first until it starts.
//
// Only one job of each scheduler holds such a turn. Were the jobs behind it given turns while they wait
// for it, every user would soon have one, and users would start in rotation whatever they run.
// That makes it vital that a job which will never start loses its turn, and only PBS can tell: it loses
// it if the scheduler has no estimate for it, while it starts other jobs or drains nodes for another.

const (
	// A job that fits has started within this time. Until then others may overtake it,
	// or the first of several jobs that end together would decide the order.
	grace = time.Second
	// Starts in this time after a turn has come may be those of a cycle that did not know of it.
	settling = 2 * time.Second
	// One strike may come from a cycle that began before the turn came. Two are several seconds apart.
	strikesToLose = 2
)

type turn struct {
	job  *entry
	user *user
	came time.Time
	// kept is set when another job would overtake. Until then the job needs no value but its rung.
	kept bool
	// starts is the number of starts in the log when the turn was last judged. sawEnd says that a job has ended since.
	starts  int64
	sawEnd  bool
	strikes int
}

type turns struct {
	// current and first are by partition. first is the job that was first when the rungs last changed.
	current map[string]*turn
	first   map[string]*entry
	// slotCameFree says that a job has ended since then.
	slotCameFree bool
	// stuck has the shapes that have lost a turn. They get no other until
	// a job of that shape leaves the queue, or the scheduler drains nodes for one.
	stuck map[shape]bool
}

func newTurns() turns {
	return turns{current: map[string]*turn{}, first: map[string]*entry{}, stuck: map[shape]bool{}}
}

func (t *turns) of(u *user) *turn {
	for _, turn := range t.current {
		if turn.user == u {
			return turn
		}
	}
	return nil
}

func (t *turns) keptOf(u *user) *entry {
	if turn := t.of(u); turn != nil && turn.kept {
		return turn.job
	}
	return nil
}

func (t *turns) isStuck(j *entry) bool { return t.stuck[j.shape] }

// leave forgets a job that has started, or waits no longer.
func (t *turns) leave(j *entry) {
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

// giveTurn does nothing if the partition or the user has a turn already.
func (p *Plan) giveTurn(j *entry, now time.Time) (given *turn) {
	partition := p.partitionOf(j)
	u := p.users[j.User]
	if p.turns.current[partition] != nil || p.turns.of(u) != nil || !p.canHoldTurn(j) {
		return nil
	}
	given = &turn{job: j, user: u, came: now, starts: p.progress.Starts}
	p.turns.current[partition] = given
	return given
}

// resumeTurn takes over a turn that another sink kept.
func (p *Plan) resumeTurn(j *entry, now time.Time) {
	if resumed := p.giveTurn(j, now); resumed != nil {
		resumed.kept = true
	}
}

func (p *Plan) canHoldTurn(j *entry) bool {
	if j.Waiting() == 0 || p.isResting(j) || p.turns.isStuck(j) || p.rules.Queues[j.Queue].Stopped {
		return false
	}
	return limits.NewHeadroom(p.held).Claim(j.demands) != limits.Blocked
}

// ForgetEnds is for a sink that has been reading history or standing by. The slots that came
// free meanwhile may have been filled long ago, and were no chance for the job that is first now.
func (p *Plan) ForgetEnds() { p.turns.slotCameFree = false }

// advanceTurns follows a change of the rungs.
func (p *Plan) advanceTurns(now time.Time) {
	first := p.firstJobs()
	for partition, t := range p.turns.current {
		t.sawEnd = t.sawEnd || p.turns.slotCameFree
		switch {
		case !p.canHoldTurn(t.job), p.partitionOf(t.job) != partition, mustYield(t.job, first[partition]):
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

// mustYield reports whether a job is over budget, and one that is not waits for the same scheduler. First may be nil.
func mustYield(j, first *entry) bool { return j.IsOverBudget && first != nil && !first.IsOverBudget }

func (p *Plan) firstJobs() map[string]*entry {
	first := map[string]*entry{}
	for _, h := range p.holders {
		for _, j := range h.best {
			p.keepFirst(first, j)
		}
	}
	return first
}

// keepFirst puts a job in the place of its partition's, if it would start before that one.
func (p *Plan) keepFirst(byPartition map[string]*entry, j *entry) {
	partition := p.partitionOf(j)
	if other := byPartition[partition]; other == nil || p.startsBefore(j, other) {
		byPartition[partition] = j
	}
}

func (p *Plan) offerTurn(partition string, j *entry, now time.Time) {
	// Where users are level, each end puts its own user first, and a wide job would never be first at an end.
	if before := p.turns.first[partition]; before != nil && isWider(before, j) && !mustYield(before, j) {
		p.giveTurn(before, now)
	}
	p.giveTurn(j, now)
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
			t.sawEnd = false
		}
		if age >= grace && !t.kept && p.turns.first[partition] != t.job {
			due = true
		}
	}
	return due
}

// IsTurnInDoubt reports whether a job still holds a turn although others have started or ended.
// JudgeTurns tells why.
func (p *Plan) IsTurnInDoubt() bool {
	for _, t := range p.turns.current {
		if p.progress.Starts > t.starts || t.sawEnd {
			return true
		}
	}
	return false
}

// JudgeTurns takes the ids of the jobs for which the schedulers drain nodes.
func (p *Plan) JudgeTurns(topJobs []string, now time.Time) {
	firstTop := p.takeTopJobs(topJobs)
	for partition, t := range maps.Clone(p.turns.current) {
		isPassedOver := p.progress.Starts > t.starts || t.sawEnd && firstTop[partition] != nil
		t.starts = p.progress.Starts
		t.sawEnd = false
		switch {
		case slices.Contains(topJobs, t.job.ID):
			t.strikes = 0 // whatever has started was backfilled around it
		case isPassedOver:
			t.strikes++
		}
		if t.strikes == strikesToLose {
			p.passTurnOn(partition, firstTop[partition], now)
		}
	}
}

// takeTopJobs frees the shapes of these jobs if they are stuck, and returns the first in each partition
// that could hold a turn.
func (p *Plan) takeTopJobs(ids []string) map[string]*entry {
	first := map[string]*entry{}
	wereStuck := len(p.turns.stuck)
	for _, id := range ids {
		j := p.jobs[id]
		if j == nil {
			continue
		}
		delete(p.turns.stuck, j.shape)
		if p.canHoldTurn(j) {
			p.keepFirst(first, j)
		}
	}
	if len(p.turns.stuck) < wereStuck {
		p.markAllStale()
	}
	return first
}

// passTurnOn gives a lost turn to the job for which the scheduler has been draining nodes instead, if any.
func (p *Plan) passTurnOn(partition string, top *entry, now time.Time) {
	p.turns.stuck[p.turns.current[partition].job.shape] = true
	p.endTurn(partition)
	p.markAllStale()
	if top != nil {
		p.resumeTurn(top, now)
	}
}
