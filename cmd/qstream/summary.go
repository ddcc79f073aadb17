package main

import (
	"context"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/topology"
)

// runOnce takes the logs through the stages, and prints what that added to the topics.
func runOnce(ctx context.Context, env stage.Env) error {
	options := report.SummaryOptions{Bus: env.Bus, Source: env.Source(), Attributes: env.Config.Attributes}
	summary, err := report.BeginSummary(ctx, options)
	if err != nil {
		return err
	}
	return topology.Once(ctx, env, func(ctx context.Context, indexed string) error {
		return summary.Write(ctx, env.Stdout, indexed)
	})
}
