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
	if isTurnDue || len(p.stale) > 0 || p.staleUserLeft || p.turns.slotCameFree {
		p.rankStale(now)
		p.advanceTurns(now)
		p.rankStale(now) // the users whose turns have just been kept or ended
	}
	if p.due.count == 0 {
		return Alter{}, 0
	}
	return p.due.users[0].alters[0], p.due.count
}

func (a *Alter) before(other *Alter) bool {
	if a.Urgent != other.Urgent {
		return a.Urgent
	}
	return cmp.Or(cmp.Compare(a.rank, other.rank), a.place.Compare(other.place)) < 0
}

// Overtakes reports whether an alter moves a job from far back to among the users' first ones.
// The cycle that the job's arrival started may then have passed it by, and an alter starts none.
func (p *Plan) Overtakes(alter Alter) bool {
	was, becomes := alter.job.actual, alter.values
	if !alter.Urgent || alter.job.Waiting() == 0 {
		return false
	}
	if becomes.owner > was.owner && becomes.owner == p.owners.Member {
		return true
	}
	// Each end moves a user's jobs up a little, and has started a cycle of its own.
	rise := was.rung - becomes.rung
	if rise <= 0 || rise <= p.depth && !alter.job.reordered {
		return false
	}
	for _, u := range p.users {
		for _, j := range u.best {
			if becomes.rung <= j.wanted.rung {
				return true
			}
		}
	}
	return false
}

func (p *Plan) alter(j *entry, wanted values) Alter {
	alter := Alter{ID: j.ID, job: j, values: wanted, rank: wanted.rung, place: j.Place()}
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

// dueAlters holds each user's alters in their order, and the users in the order of their first alters.
// Looking through all users for each alter would make a fresh start cost the square of their number.
type dueAlters struct {
	users userHeap
	count int
}

// set replaces a user's alters.
func (d *dueAlters) set(u *user, alters []Alter) {
	if len(u.alters) > 0 {
		heap.Remove(&d.users, u.heapIndex)
	}
	d.count += len(alters) - len(u.alters)
	u.alters = alters
	if len(alters) > 0 {
		heap.Push(&d.users, u)
	}
}

// userHeap implements heap.Interface.
type userHeap []*user

func (h *userHeap) Len() int { return len(*h) }

func (h *userHeap) Less(i, j int) bool {
	users := *h
	return users[i].alters[0].before(&users[j].alters[0])
}

func (h *userHeap) Swap(i, j int) {
	users := *h
	users[i], users[j] = users[j], users[i]
	users[i].heapIndex = i
	users[j].heapIndex = j
}

func (h *userHeap) Push(item any) {
	u := item.(*user)
	u.heapIndex = len(*h)
	*h = append(*h, u)
}

func (h *userHeap) Pop() any {
	users := *h
	last := len(users) - 1
	*h = users[:last]
	return users[last]
}
