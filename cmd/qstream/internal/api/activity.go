package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/shortfall"
)

const (
	day = 24 * time.Hour
	// mostSteps is fifty years of months.
	mostSteps = 600
)

type activityAnswer struct {
	Step     string `json:"step"`
	Timezone string `json:"timezone"`
	// CPUs is nil unless the size of each cluster is known.
	CPUs   *float64       `json:"cpus"`
	Steps  []activityStep `json:"steps"`
	Doubts []string       `json:"doubts"`
}

type activityStep struct {
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	MeanCores   float64   `json:"mean_cores"`
	Utilisation *float64  `json:"utilisation"`
	Starts      int       `json:"starts"`
	WaitP50     *int64    `json:"wait_p50"`
	WaitP95     *int64    `json:"wait_p95"`
}

func (s *server) activity(r *request) (any, error) {
	from, to, err := r.period()
	if err != nil {
		return nil, err
	}
	to = cmp.Or(to, r.now)
	from = cmp.Or(from, to.AddDate(0, 0, -7))
	answer := activityAnswer{Timezone: s.Zone.String(), CPUs: s.cpusOf(r.sources), Steps: []activityStep{}}
	days := shortfall.Shortfall{InTopic: true, Logged: s.archive.Logged(r.clusters)}
	days.Period = shortfall.Period{From: from, To: to}
	if to.After(r.now) { // days that have yet to come lack no log
		days.Period.To = time.Time{}
	}
	answer.Doubts = append(s.doubts(r), slices.Concat(s.horizon(r.clusters, from.Unix()), days.Remarks())...)

	var bounds []int64
	answer.Step, bounds = stepsOf(from, to, r.now)
	if len(bounds) > mostSteps {
		return nil, badRequest("the period has more than %d months", mostSteps)
	}
	steps, err := s.archive.Activity(r.whose(), bounds, r.now.Unix())
	for i := range steps {
		step := &steps[i]
		described := activityStep{
			From: time.Unix(step.From, 0).In(s.Zone), To: time.Unix(step.To, 0).In(s.Zone),
			MeanCores: step.CoreHours / step.Hours(), Starts: step.Starts(),
		}
		if answer.CPUs != nil {
			described.Utilisation = new(described.MeanCores / *answer.CPUs)
		}
		if step.Starts() > 0 {
			described.WaitP50 = new(step.Wait(50))
			described.WaitP95 = new(step.Wait(95))
		}
		answer.Steps = append(answer.Steps, described)
	}
	return answer, err
}

// stepsOf returns the times at which hours, days or months begin, from one time up to another or to now.
func stepsOf(from, to, now time.Time) (step string, bounds []int64) {
	var next func(time.Time) int64
	switch length := to.Sub(from); {
	case length <= 3*day:
		step, next = "hour", func(t time.Time) int64 { return t.Unix() - int64(60*t.Minute()+t.Second()) + 3600 }
	case length <= 100*day:
		step, next = "day", func(t time.Time) int64 { return report.DayOf(t).To }
	default:
		step, next = "month", func(t time.Time) int64 { return report.MonthOf(t).To }
	}
	end := min(to.Unix(), now.Unix())
	bounds = []int64{from.Unix()}
	for at := from.Unix(); at < end && len(bounds) <= mostSteps; {
		at = min(next(time.Unix(at, 0).In(from.Location())), end)
		bounds = append(bounds, at)
	}
	return step, bounds
}

func (s *server) cpusOf(sources []job.Source) *float64 {
	var sum float64
	counted := map[string]bool{}
	for _, source := range sources {
		cpus := s.Capacity(source.Cluster, "")
		if cpus == 0 {
			return nil
		}
		if !counted[source.Cluster] {
			sum += cpus
		}
		counted[source.Cluster] = true
	}
	if sum == 0 {
		return nil
	}
	return &sum
}
