// Package page serves the read-only live page.
//
// It follows the queue topic for the present, and the jobs and rejects topics
// for the past. The browser asks each second for one JSON document with all that it shows.
package page

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/lag"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// Trusted Types make the browser refuse any attempt to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'"

//go:embed assets
var assets embed.FS

// Options are what the page takes from the settings, and from the process that serves it.
type Options struct {
	// Source is shown to a browser that names none.
	Source job.Source
	// Attributes and Labels divide the spend, beside user and project.
	Attributes, Labels []string
	// Currency is USD if it is empty. A run that was priced in another counts as unpriced.
	Currency string
	// Resources are those of usage.resources. Any that is not hardware is shown as a licence.
	Resources []string
	// Priority decides who is next, with the roster in force.
	Priority policy.Priority
	Roster   func() *policy.Roster
	// Indexing says that OpenSearch is configured.
	Indexing bool
	// Simulated makes the page say that its cluster is made up.
	Simulated bool

	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Health has the reports of the stages in this process.
	Health *health.Registry
}

// Page follows the topics, and shows them to browsers.
type Page struct {
	options  Options
	routes   *http.ServeMux
	queues   queueview.Follower
	fairness fairness
	past     *pastFollower
	lag      lag.Monitor
}

// New returns a page that is empty until Run is called.
func New(options Options) *Page {
	p := &Page{
		options:  options,
		routes:   http.NewServeMux(),
		fairness: fairness{},
		past:     newPastFollower(options),
		lag: lag.Monitor{
			Groups:   []kafka.Group{kafka.Processors, kafka.Indexers},
			Indexing: options.Indexing,
			Log:      options.Log,
			Metrics:  options.Metrics,
			Health:   options.Health,
		},
	}
	p.queues.Changed = func(view *queueview.View, _ policy.Change) { p.fairness.note(view, time.Now()) }
	files, _ := fs.Sub(assets, "assets") // fails only for an invalid name
	p.routes.Handle("GET /", http.FileServerFS(files))
	p.routes.HandleFunc("GET /state.json", p.serveState)
	return p
}

// Run follows the topics until ctx ends.
func (p *Page) Run(ctx context.Context, bus *kafka.Bus) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.queues.Run(ctx, bus) })
	group.Go(func() error { return p.past.run(ctx, bus) })
	group.Go(func() error { return p.lag.Run(ctx, bus) })
	return group.Wait()
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	p.routes.ServeHTTP(w, r)
}

func (p *Page) serveState(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	source := job.Source{Cluster: query.Get("cluster"), Scheduler: query.Get("scheduler")}
	shown := p.state(source, query.Get("period"), query.Get("by"), time.Now())
	body, err := json.Marshal(shown)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // the browser has gone, or will ask again in a second
}
