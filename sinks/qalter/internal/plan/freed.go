package plan

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/policy"
)

// PBS sorts its jobs once for all nodes. So an owner's job that may run anywhere cannot be first on her
// nodes alone, and as a member's it would be first on everybody's. But the gate holds the cycle that follows an
// end. For that cycle, as many of the owners' jobs are members' as fit into what has come free on their nodes.

// offers says which jobs those are.
type offers struct {
	rooms []policy.Room
	// areStale says that the rooms have changed since they were offered.
	areStale bool
	made     map[*entry]bool
}

func (p *Plan) setRooms(rooms []policy.Room) {
	if p.mayUse != nil && !slices.Equal(rooms, p.offers.rooms) {
		p.offers.rooms = rooms
		p.offers.areStale = true
	}
}

// offerRooms follows a change of the rooms or the rungs.
func (p *Plan) offerRooms() {
	before := p.offers.made
	p.offers.made = map[*entry]bool{}
	p.offers.areStale = false
	for _, room := range p.offers.rooms {
		p.offerRoom(room)
	}
	for j := range before {
		if h := p.holders[j.Holder]; h != nil && !p.offers.made[j] {
			p.staleHolders[h] = true
		}
	}
	for j := range p.offers.made {
		if !before[j] {
			p.staleHolders[p.holders[j.Holder]] = true
		}
	}
}

func (p *Plan) offerRoom(room policy.Room) {
	for _, j := range p.candidatesFor(room.Class) {
		cpus, _ := j.Resources.Get("ncpus")
		gpus, _ := j.Resources.Get("ngpus")
		if cpus <= 0 || cpus > room.CPUs || gpus > room.GPUs {
			continue
		}
		room.CPUs -= cpus
		room.GPUs -= gpus
		p.offers.made[j] = true
	}
}

// candidatesFor returns the first jobs of a class's owners that may run anywhere, in the order of their turns.
func (p *Plan) candidatesFor(class string) (candidates []*entry) {
	for _, u := range p.users {
		for _, j := range u.first {
			canStart := !j.IsOverBudget && !p.isResting(j) && !p.turns.isStuck(j)
			if canStart && !p.offers.made[j] && p.mayUse(j.Live, class) {
				candidates = append(candidates, j)
			}
		}
	}
	slices.SortFunc(candidates, p.compareStarts)
	return candidates
}
