package usage

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// fairness knows the rung of each holder's first job, so that a start can be judged by the policy.
type fairness struct {
	sharing *policy.Sharing
	holders map[string]*holder
	// waitingAt counts the holders who have a job queued, by that rung. There are far fewer of those than holders.
	waitingAt map[int]int
}

type holder struct {
	held float64
	// holding counts the jobs that have a part in held, and queued those that could start, of which overBudget are so.
	holding, queued, overBudget int
}

func newFairness(sharing *policy.Sharing) fairness {
	return fairness{sharing: sharing, holders: map[string]*holder{}, waitingAt: map[int]int{}}
}

// count adds a job that holds some amount, or with sign -1 takes it away.
func (f *fairness) count(live *job.Live, amount float64, sign int) {
	if amount == 0 && live.Waiting() == 0 {
		return
	}
	standing := f.sharing.StandingOf(live)
	h := f.holders[standing.Holder]
	if h == nil {
		h = &holder{}
		f.holders[standing.Holder] = h
	}
	f.countWaiting(standing.Holder, h, -1)
	if live.IsPending() {
		h.queued += sign
		if standing.IsOverBudget {
			h.overBudget += sign
		}
	} else {
		h.holding += sign
		h.held += float64(sign) * amount
	}
	if h.holding == 0 {
		h.held = 0 // fractions may have left a trace
	}
	f.countWaiting(standing.Holder, h, +1)
	if *h == (holder{}) {
		delete(f.holders, standing.Holder)
	}
}

func (f *fairness) countWaiting(name string, h *holder, sign int) {
	if h.queued > 0 {
		first := policy.Standing{Holder: name, IsOverBudget: h.overBudget == h.queued}
		tally(f.waitingAt, f.sharing.Rung(first, h.held, 0), sign)
	}
}

// isOutOfTurn reports whether a job that is about to start has a higher rung than one that is queued.
func (f *fairness) isOutOfTurn(live *job.Live) bool {
	standing := f.sharing.StandingOf(live)
	var held float64
	if h := f.holders[standing.Holder]; h != nil {
		held = h.held
	}
	own := f.sharing.Rung(standing, held, 0)
	for other := range f.waitingAt {
		if other < own {
			return true
		}
	}
	return false
}

// SetSharing says by which policy starts are judged from now on. At first that is the default.
func (b *Board) SetSharing(sharing *policy.Sharing) {
	if sharing == b.fairness.sharing {
		return
	}
	b.fairness = newFairness(sharing)
	for _, known := range b.jobs {
		b.fairness.count(&known.Live, b.measured(&known.Live), +1)
	}
}

// MinutesStarts counts those of the minute with some number since the epoch.
type MinutesStarts struct{ Minute, All, Unfair int64 }

// judgeStart takes the job's own time of start, so that history which is being read in does not pass for the present.
func (b *Board) judgeStart(live *job.Live, start int64) {
	minute := max(start, 0) / 60
	counts := &b.Minutes[minute%60]
	if counts.Minute != minute {
		*counts = MinutesStarts{Minute: minute}
	}
	b.Starts++
	counts.All++
	if b.fairness.isOutOfTurn(live) {
		b.UnfairStarts++
		counts.Unfair++
	}
}

// LastHoursStarts counts those of the hour up to some time.
func (b *Board) LastHoursStarts(now int64) (all, unfair int64) {
	for _, counts := range b.Minutes {
		if age := now/60 - counts.Minute; -1 <= age && age < 60 { // a start can be ahead of the latest mark
			all += counts.All
			unfair += counts.Unfair
		}
	}
	return all, unfair
}
