package plan

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Setting is a value for one of a job's resources.
type Setting struct {
	Resource string
	Value    int
}

// Alter is a difference to write.
type Alter struct {
	ID       string
	Settings []Setting
	// Urgent alters decide who starts next. The others only matter if the jobs before them cannot start.
	Urgent bool

	job    *entry
	holder *holder
	values values
	// rank is the better of the job's old and new rung: how soon the scheduler could get it wrong.
	rank int
	// place is a copy, since the job's own can change while the alter is in the heap.
	place job.Submission
}

// Next returns the alter that matters most, and the number that are due in all.
func (p *Plan) Next(now time.Time) (next Alter, due int) {
	p.endRests(now)
	isTurnDue := p.ageTurns(now)
	isStale := len(p.stale) > 0 || p.staleUserLeft || p.offers.areStale
	if isStale || isTurnDue || p.turns.slotCameFree {
		p.rankStale(now)
		p.advanceTurns(now)
		p.offerRooms()
		p.rankStale(now) // those whose turns have just been kept or ended, or who have an offer
	}
	if p.due.count == 0 {
		return Alter{}, 0
	}
	return p.due.holders[0].alters[0], p.due.count
}

func (a *Alter) before(other *Alter) bool {
	if a.Urgent != other.Urgent {
		return a.Urgent
	}
	return cmp.Or(cmp.Compare(a.rank, other.rank), a.place.Compare(other.place)) < 0
}

// Overtakes reports whether an alter moves a job from far back to among the holders' first ones.
// The cycle that the job's arrival started may then have passed it by, and an alter starts none.
func (p *Plan) Overtakes(alter Alter) bool {
	was, becomes := alter.job.actual, alter.values
	if !alter.Urgent || alter.job.Waiting() == 0 || p.offers.made[alter.job] { // a cycle is waiting for an offer
		return false
	}
	if becomes.owner > was.owner && becomes.owner == p.owners.Member {
		return true
	}
	// Each end moves a holder's jobs up a little, and has started a cycle of its own.
	rise := was.rung - becomes.rung
	if rise <= 0 || rise <= alter.holder.urgentRungs && !alter.job.reordered {
		return false
	}
	for _, h := range p.holders {
		for _, j := range h.best {
			if becomes.rung <= j.wanted.rung {
				return true
			}
		}
	}
	return false
}

func (p *Plan) alter(j *entry, wanted values) Alter {
	alter := Alter{ID: j.ID, job: j, holder: p.holders[j.Holder], values: wanted, rank: wanted.rung, place: j.Place()}
	if wanted.rung != j.actual.rung {
		alter.Settings = append(alter.Settings, Setting{Resource: p.priority.Resource, Value: wanted.rung})
	}
	if wanted.owner != j.actual.owner {
		alter.Settings = append(alter.Settings, Setting{Resource: p.owners.Resource, Value: wanted.owner})
	}
	if j.actual.rung != missing {
		alter.rank = min(alter.rank, j.actual.rung)
	}
	return alter
}

// dueAlters holds each holder's alters in their order, and the holders in the order of their first alters.
// Looking through all holders for each alter would make a fresh start cost the square of their number.
type dueAlters struct {
	holders holderHeap
	count   int
}

// set replaces a holder's alters.
func (d *dueAlters) set(h *holder, alters []Alter) {
	if len(h.alters) > 0 {
		heap.Remove(&d.holders, h.heapIndex)
	}
	d.count += len(alters) - len(h.alters)
	h.alters = alters
	if len(alters) > 0 {
		heap.Push(&d.holders, h)
	}
}

// holderHeap implements heap.Interface.
type holderHeap []*holder

func (q *holderHeap) Len() int { return len(*q) }

func (q *holderHeap) Less(i, j int) bool {
	holders := *q
	return holders[i].alters[0].before(&holders[j].alters[0])
}

func (q *holderHeap) Swap(i, j int) {
	holders := *q
	holders[i], holders[j] = holders[j], holders[i]
	holders[i].heapIndex = i
	holders[j].heapIndex = j
}

func (q *holderHeap) Push(item any) {
	h := item.(*holder)
	h.heapIndex = len(*q)
	*q = append(*q, h)
}

func (q *holderHeap) Pop() any {
	holders := *q
	last := len(holders) - 1
	*q = holders[:last]
	return holders[last]
}
