package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// state is all that the browser shows. It is private to the page, and its times are epoch seconds.
type state struct {
	Simulated bool         `json:"simulated"`
	Sources   []job.Source `json:"sources"`
	Source    job.Source   `json:"source"`
	Checks    []check      `json:"checks"`
	// Present is nil until a processor has sent the source's usage.
	Present *present `json:"present"`
	Past    past     `json:"past"`
}

func (p *Page) state(wanted job.Source, period, by string, now time.Time) state {
	known := p.sources()
	source := chooseSource(wanted, p.options.Source, known)
	s := state{Simulated: p.options.Simulated, Sources: known, Source: source}

	logCheck := logUnheard
	p.queues.Read(func(view *queueview.View) {
		if view.Source != source {
			return
		}
		sharing := policy.NewSharing(p.options.Priority, p.options.Roster(), view.Overspent)
		s.Present = describePresent(&view.Queue, sharing, p.options.Resources)
		s.Present.Fairness = p.fairness.recent(view)
		logCheck = checkLog(view, now)
	})
	s.Past = p.past.describe(source, period, by, now)
	s.Checks = slices.Concat([]check{logCheck}, p.checkGroups(source, now), checkStages(p.options.Health.All()))
	return s
}

// chooseSource completes what the browser asked for. Own is the source of this host.
func chooseSource(wanted, own job.Source, known []job.Source) job.Source {
	if wanted.Cluster == "" {
		if len(known) == 0 || slices.Contains(known, own) {
			return own
		}
		return known[0]
	}
	if wanted.Scheduler == "" {
		for _, source := range known {
			if source.Cluster == wanted.Cluster {
				return source
			}
		}
	}
	// A cluster that was asked for by name is never swapped for another, lest a wall show the wrong one.
	return wanted
}

func (p *Page) sources() []job.Source {
	sources := p.past.sources()
	p.queues.Read(func(view *queueview.View) { sources = append(sources, view.Source) })
	slices.SortFunc(sources, func(a, b job.Source) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Scheduler, b.Scheduler))
	})
	return slices.Compact(sources)
}
