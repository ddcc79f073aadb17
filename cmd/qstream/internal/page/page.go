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
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/lag"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/stage"
)

// Trusted Types make the browser refuse any attempt to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed assets
var assets embed.FS

// Page follows the topics, and shows them to browsers.
type Page struct {
	// Simulated makes the page say that its cluster is made up. Set it before the page is served.
	Simulated bool

	env      stage.Env
	routes   *http.ServeMux
	queues   queueview.Follower
	fairness fairness
	history  *history
	lag      lag.Monitor
}

// New returns a page that is empty until Run is called.
func New(env stage.Env) *Page {
	p := &Page{env: env, routes: http.NewServeMux(), history: newHistory(env.Config.Attributes)}
	p.queues.Changed = func(view *queueview.View, _ policy.Change) { p.fairness.note(view, time.Now()) }
	files, _ := fs.Sub(assets, "assets") // fails only for an invalid name
	p.routes.Handle("GET /", http.FileServerFS(files))
	p.routes.HandleFunc("GET /state.json", p.serveState)
	p.lag = lag.Monitor{
		Groups: []kafka.Group{kafka.Processors, kafka.Indexers}, Indexing: env.Config.OpenSearch.URL != "",
		Log: env.Log, Metrics: env.Metrics, Health: env.Health,
	}
	return p
}

// Run follows the topics until ctx ends.
func (p *Page) Run(ctx context.Context, env stage.Env) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.queues.Run(ctx, env.Bus) })
	group.Go(func() error { return p.history.follow(ctx, env.Bus) })
	group.Go(func() error { return p.lag.Run(ctx, env.Bus) })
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
	body, err := json.Marshal(p.state(source, query.Get("period"), query.Get("by"), time.Now()))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}
