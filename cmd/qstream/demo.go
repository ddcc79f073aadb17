package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/demo"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/topology"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run the pipeline on a simulated cluster, and serve the page",
		Long: `Run the pipeline on a simulated cluster, and serve the page.

It needs nothing installed. Of the settings it takes only --listen and the policy (priority.measure,
among, shares and over_budget, with any labels and budgets), so it never touches a site's Kafka,
OpenSearch or PBS.`,
		Example: "  qstream demo\n  qstream demo --listen 127.0.0.1:9000",
		Args:    cobra.NoArgs,
		RunE:    withSettings(runDemo),
	}
}

const demoGreeting = "The cluster, its users and its prices are simulated. " +
	"Open the address below; Ctrl-C ends the demo."

func runDemo(cmd *cobra.Command, given *config.Config, log *slog.Logger, _ []string) error {
	dir, err := os.MkdirTemp("", "qstream-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cluster, err := demo.New(dir)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), demoGreeting)
	fmt.Fprintln(cmd.OutOrStdout(), "Any job on the page can be looked up, also with: qstream job 1042 --server",
		cmp.Or(given.Listen, config.DefaultListen))

	cfg := cluster.Config(given)
	return topology.Embed(cmd.Context(), cfg, func(ctx context.Context) error {
		page, err := newPage(ctx, cfg, log, true)
		if err != nil {
			return err
		}
		return topology.Simulate(ctx, cfg, log, cluster, page)
	})
}
