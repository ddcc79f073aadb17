package page

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

const fairnessWindow = time.Hour

// starts counts runs that began, in all or since some time.
type starts struct {
	Since  int64 `json:"since"`
	All    int64 `json:"all"`
	Unfair int64 `json:"unfair"`
}

// fairness samples each source's totals once a minute. The totals themselves reach back
// to before qstream set any priority, and say little of today. The follower's lock guards it.
type fairness map[job.Source][]starts

func (f *fairness) note(view *queueview.View, now time.Time) {
	if *f == nil {
		*f = fairness{}
	}
	samples := (*f)[view.Source]
	if len(samples) > 0 && view.Starts < samples[len(samples)-1].All {
		samples = nil // the processor has begun again
	}
	if view.IsCurrent(now) && (len(samples) == 0 || now.Unix()-samples[len(samples)-1].Since >= 60) {
		samples = append(samples, starts{now.Unix(), view.Starts, view.UnfairStarts})
	}
	for len(samples) > 0 && samples[0].Since < now.Add(-fairnessWindow).Unix() {
		samples = samples[1:]
	}
	(*f)[view.Source] = samples
}

func (f *fairness) recent(view *queueview.View) starts {
	samples := (*f)[view.Source]
	if len(samples) == 0 {
		return starts{}
	}
	return starts{samples[0].Since, view.Starts - samples[0].All, view.UnfairStarts - samples[0].Unfair}
}
