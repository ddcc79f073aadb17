package main

import (
	"context"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page"
	"github.com/qstream-hpc/qstream/internal/stage"
)

func pageOptions(env stage.Env) page.Options {
	return page.Options{
		Source:     env.Source(),
		Attributes: env.Config.Attributes,
		Resources:  env.Config.Usage.Resources,
		Priority:   env.Config.Priority,
		Indexing:   env.Config.OpenSearch.URL != "",
		Log:        env.Log,
		Metrics:    env.Metrics,
		Health:     env.Health,
	}
}

func newPage(env stage.Env) *page.Page { return page.New(pageOptions(env)) }

// followTopics is the stage that keeps a page up to date.
func followTopics(site *page.Page) stage.Func {
	return func(ctx context.Context, env stage.Env) error { return site.Run(ctx, env.Bus) }
}
