package archive

import (
	"sort"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
)

// Activity is what went on in one step of time.
type Activity struct {
	job.Span
	// CoreHours are those used in the step, also by runs that go on.
	CoreHours float64
	// waits has the wait of each run that began in it.
	waits []int32
}

// Starts counts the runs that began in the step, and whose wait is known.
func (a *Activity) Starts() int { return len(a.waits) }

// Wait is the shortest that so many in a hundred of those did not exceed. There must be some.
func (a *Activity) Wait(percent float64) int64 { return int64(report.Percentile(a.waits, percent)) }

// steps follow each other.
type steps []Activity

// Activity takes the times at which the steps begin, and the end of the last.
// A run that was suspended or resized is spread evenly over its time.
func (a *Archive) Activity(whose Whose, bounds []int64, now int64) ([]Activity, error) {
	all := make(steps, len(bounds)-1)
	for i := range all {
		all[i].Span = job.Span{From: bounds[i], To: bounds[i+1]}
	}
	period := job.Span{From: bounds[0], To: bounds[len(bounds)-1]}
	isChosen := map[string]bool{}
	return all, a.each(func(s *shelf) {
		for _, c := range s.chunks {
			if c.span.Touches(period) {
				all.addEnded(c, whose.among(c))
			}
		}
		for _, ofSource := range s.going {
			for _, run := range ofSource {
				if _, isKnown := isChosen[run.profile]; !isKnown {
					isChosen[run.profile] = whose.hasRuns(valuesOf(run.profile))
				}
				if isChosen[run.profile] {
					all.add(job.Span{From: run.start, To: max(now, run.start)}, run.cpus, run.wait)
				}
			}
		}
	})
}

func (s steps) addEnded(c *chunk, isChosen []bool) {
	for i := range c.runs {
		if run := &c.runs[i]; !run.isReplaced && run.Seconds >= 0 && isChosen[run.profile] {
			cpus := run.CoreHours * 3600 / float64(max(run.Seconds, 1))
			s.add(job.Span{From: run.start(), To: run.booked}, cpus, run.OwnWait)
		}
	}
}

// add takes a negative wait for one that is not known.
func (s steps) add(run job.Span, cpus float64, wait int32) {
	first := sort.Search(len(s), func(i int) bool { return s[i].To > run.From })
	for i := first; i < len(s) && s[i].From <= run.To; i++ {
		s[i].CoreHours += cpus * s[i].Overlap(run).Hours()
		if wait >= 0 && s[i].Has(run.From) {
			s[i].waits = append(s[i].waits, wait)
		}
	}
}
