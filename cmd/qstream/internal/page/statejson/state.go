// Package statejson serves /state.json, a route of the first release, for the programs that read it.
//
// The page uses the API instead. This has a past of its own, from the jobs topic, which needs no tariff and
// reaches back as far as that topic does. It is read only once somebody has asked.
package statejson

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

// Options are what the route takes from the settings.
type Options struct {
	// Source is for a request that names none.
	Source job.Source
	// Attributes and Labels divide the spend, beside user and project.
	Attributes, Labels []string
	// Currency is USD if it is empty. A run that was priced in another counts as unpriced.
	Currency string
}

// Route answers requests, and follows the past from the first on.
type Route struct {
	source   job.Source
	clusters *live.Clusters
	past     *pastFollower
	// asked is closed by noteRequest.
	asked       chan struct{}
	noteRequest func()
}

// New returns a route whose past is empty until Run is called.
func New(options Options, clusters *live.Clusters) *Route {
	r := &Route{source: options.Source, clusters: clusters, past: newPastFollower(options), asked: make(chan struct{})}
	r.noteRequest = sync.OnceFunc(func() { close(r.asked) })
	return r
}

// Run returns when ctx ends.
func (r *Route) Run(ctx context.Context, bus *kafka.Bus) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.asked:
		return r.past.run(ctx, bus)
	}
}

func (r *Route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.noteRequest()
	r.past.awaitLoading(request.Context())
	query := request.URL.Query()
	source := job.Source{Cluster: query.Get("cluster"), Scheduler: query.Get("scheduler")}
	body, err := json.Marshal(r.state(source, query.Get("period"), query.Get("by"), time.Now()))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // the client has gone
}

// state has its times in epoch seconds.
type state struct {
	Simulated bool         `json:"simulated"`
	Sources   []job.Source `json:"sources"`
	Source    job.Source   `json:"source"`
	Checks    []live.Check `json:"checks"`
	// Present is nil until a processor has sent the source's usage.
	Present *present `json:"present"`
	Past    past     `json:"past"`
}

func (r *Route) state(wanted job.Source, period, by string, now time.Time) state {
	known := r.clusters.Sources(r.past.sources())
	source := chooseSource(wanted, r.source, known)
	s := state{Simulated: r.clusters.Simulated, Sources: known, Source: source}
	r.clusters.Read(func(view *queueview.View) {
		if view.Source == source {
			s.Present = describePresent(&view.Queue, r.clusters.Sharing(view), r.clusters.Resources)
			since := view.Current.Add(-time.Hour).Unix()
			s.Present.Fairness = starts{Since: max(since, 0), All: view.HoursStarts, Unfair: view.HoursUnfairStarts}
		}
	})
	s.Past = r.past.describe(source, period, by, now)
	s.Checks = slices.Concat(r.clusters.ChecksOf(source, now), r.clusters.OwnChecks())
	return s
}

// chooseSource completes what was asked for. Own is the source of this host.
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
