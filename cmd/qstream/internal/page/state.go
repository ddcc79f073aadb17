package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/wire"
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
	s := state{Simulated: p.Simulated, Sources: known}
	// A cluster that was asked for by name is never swapped for another, lest a wall show the wrong one.
	if wanted.Cluster == "" {
		if wanted = p.env.Source(); len(known) > 0 && !slices.Contains(known, wanted) {
			wanted = known[0]
		}
	} else if i := slices.IndexFunc(known, func(s job.Source) bool { return s.Cluster == wanted.Cluster }); i >= 0 && wanted.Scheduler == "" {
		wanted = known[i]
	}
	s.Source = wanted

	var progress *wire.Progress
	p.queues.Read(func(view *queueview.View) {
		if view.Source == wanted {
			s.Present, progress = describePresent(view, p.env.Config), new(view.Progress)
			s.Present.Fairness = p.fairness.recent(view)
		}
	})
	s.Past = p.history.describe(wanted, period, by, now)
	s.Checks = p.checks(wanted, progress, now)
	return s
}

func (p *Page) sources() []job.Source {
	sources := p.history.sources()
	p.queues.Read(func(view *queueview.View) { sources = append(sources, view.Source) })
	slices.SortFunc(sources, func(a, b job.Source) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Scheduler, b.Scheduler))
	})
	return slices.Compact(sources)
}
