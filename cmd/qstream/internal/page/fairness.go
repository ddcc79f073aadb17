package page

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

const (
	fairnessWindow = time.Hour
	sampleInterval = time.Minute
)

// starts counts the runs that began since some time.
type starts struct {
	Since  int64 `json:"since"`
	All    int64 `json:"all"`
	Unfair int64 `json:"unfair"`
}

// sample is the processor's totals of starts at one time.
type sample struct {
	taken       time.Time
	all, unfair int64
}

// fairness has each source's samples of the last hour, the oldest first. The queue follower's lock guards it.
//
// The totals themselves reach back to before qstream set any priority, and say little of today. For the same
// reason no sample is taken while an old log is being read in: its starts would pass for those of the last hour.
type fairness map[job.Source][]sample

func (f fairness) note(view *queueview.View, now time.Time) {
	samples := f[view.Source]
	if len(samples) > 0 && view.Starts < samples[len(samples)-1].all {
		samples = nil // the processor has begun again
	}
	isDue := len(samples) == 0 || now.Sub(samples[len(samples)-1].taken) >= sampleInterval
	if isDue && view.IsCurrent(now) {
		samples = append(samples, sample{taken: now, all: view.Starts, unfair: view.UnfairStarts})
	}
	for len(samples) > 0 && now.Sub(samples[0].taken) > fairnessWindow {
		samples = samples[1:]
	}
	f[view.Source] = samples
}

// recent counts the starts since the oldest sample.
func (f fairness) recent(view *queueview.View) starts {
	samples := f[view.Source]
	if len(samples) == 0 {
		return starts{}
	}
	oldest := samples[0]
	return starts{Since: oldest.taken.Unix(), All: view.Starts - oldest.all, Unfair: view.UnfairStarts - oldest.unfair}
}
