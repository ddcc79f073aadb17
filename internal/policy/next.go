package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Turn is the job that a holder would start next.
type Turn struct {
	Job *job.Live
	Standing
	// Held is how much of the measure the holder has.
	Held float64

	rung int
	// heldByUser is the part of Held that is the job's user's.
	heldByUser float64
}

// Next has each holder's first queued job, by rung. It knows nothing of owner priority, or of what fits.
func (s *Sharing) Next(queue *Queue) []Turn {
	heldBy := map[string]map[string]float64{}
	held := map[string]float64{}
	for name, usage := range queue.Users {
		heldBy[name] = s.HeldBy(usage)
		for holder, amount := range heldBy[name] {
			held[holder] += amount
		}
	}

	first := map[string]Turn{}
	for _, j := range queue.Waiting {
		if j.Waiting() == 0 || slices.Contains(s.priority.SkipQueues, j.Queue) {
			continue
		}
		turn := Turn{Job: j, Standing: s.StandingOf(j)}
		turn.Held = held[turn.Holder]
		turn.heldByUser = heldBy[j.User][turn.Holder]
		turn.rung = s.Rung(turn.Standing, turn.Held, 0)
		if written, _ := j.Resources.Get(s.priority.Resource); written == Kept {
			turn.rung = Kept
		}
		if known, found := first[turn.Holder]; !found || compareWithinHolder(turn, known) < 0 {
			first[turn.Holder] = turn
		}
	}
	return slices.SortedFunc(maps.Values(first), func(a, b Turn) int {
		return cmp.Or(cmp.Compare(a.rung, b.rung), a.Job.Place().Compare(b.Job.Place()))
	})
}

func compareWithinHolder(a, b Turn) int {
	if a.Job.User == b.Job.User {
		return cmp.Or(cmp.Compare(a.rung, b.rung), job.CompareOwnOrder(a.Job, b.Job))
	}
	byHeld := cmp.Compare(a.heldByUser, b.heldByUser)
	return cmp.Or(cmp.Compare(a.rung, b.rung), byHeld, a.Job.Place().Compare(b.Job.Place()))
}
