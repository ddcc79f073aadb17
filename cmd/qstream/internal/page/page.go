// Package page serves the read-only live page, and the API from which it has all that it shows.
package page

import (
	"context"
	"embed"
	"io/fs"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/api"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page/statejson"
	"github.com/qstream-hpc/qstream/internal/kafka"
)

// Trusted Types make the browser refuse any attempt to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'"

//go:embed assets
var assets embed.FS

// Options are those of the page's parts.
type Options struct {
	Live      live.Options
	Archive   archive.Options
	API       api.Options
	StateJSON statejson.Options
}

// Page follows the topics, and shows them to browsers and programs.
type Page struct {
	routes   *http.ServeMux
	clusters *live.Clusters
	archive  *archive.Archive
	state    *statejson.Route
}

// New returns a page that is empty until Run is called.
func New(options Options) *Page {
	p := &Page{routes: http.NewServeMux()}
	p.clusters = live.New(options.Live)
	p.archive = archive.New(options.Archive)
	p.state = statejson.New(options.StateJSON, p.clusters)
	files, _ := fs.Sub(assets, "assets") // fails only for an invalid name
	p.routes.Handle("GET /", http.FileServerFS(files))
	p.routes.Handle("GET /api/", api.New(options.API, p.clusters, p.archive))
	p.routes.Handle("GET /state.json", p.state)
	return p
}

// Run follows the topics until ctx ends.
func (p *Page) Run(ctx context.Context, bus *kafka.Bus) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.clusters.Run(ctx, bus) })
	group.Go(func() error { return p.archive.Run(ctx, bus) })
	group.Go(func() error { return p.state.Run(ctx, bus) })
	return group.Wait()
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	p.routes.ServeHTTP(w, r)
}
