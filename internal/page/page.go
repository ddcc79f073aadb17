// Package page serves the read-only live page.
package page

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Page follows the topics, and shows them to browsers.
type Page struct {
	env    stage.Env
	queues queueview.Follower
}

// New returns a page that is empty until Run is called.
func New(env stage.Env) *Page { return &Page{env: env} }

// Run follows the topics until ctx ends.
func (p *Page) Run(ctx context.Context) error { return p.queues.Run(ctx, p.env.Bus) }

func (p *Page) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var users []wire.UserUsage
	p.queues.Read(func(view *queueview.View) {
		for _, usage := range view.Users {
			users = append(users, usage)
		}
	})
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(users)
}
