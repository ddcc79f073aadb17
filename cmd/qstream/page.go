package main

import (
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page"
	"github.com/qstream-hpc/qstream/internal/stage"
)

func newPage(env stage.Env) *page.Page { return page.New(env) }

func followTopics(site *page.Page) stage.Func { return site.Run }
