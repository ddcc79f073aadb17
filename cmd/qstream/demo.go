package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/demo"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/page"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/topology"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run the pipeline on a simulated cluster, and serve the page",
		Long: `Run the pipeline on a simulated cluster, and serve the page.

It needs nothing installed. Of the settings it takes only --listen, so it never touches a
site's Kafka, OpenSearch or PBS.`,
		Example: "  qstream demo\n  qstream demo --listen 127.0.0.1:9000",
		Args:    cobra.NoArgs,
		RunE:    withSettings(runDemo),
	}
}

const demoGreeting = "The cluster, its users and its prices are simulated. " +
	"Open the address below; Ctrl-C ends the demo."

func runDemo(cmd *cobra.Command, env stage.Env, _ []string) error {
	dir, err := os.MkdirTemp("", "qstream-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cluster, err := demo.New(dir)
	if err != nil {
		return err
	}
	fmt.Fprintln(env.Stdout, demoGreeting)

	cfg := cluster.Config()
	cfg.Listen = env.Config.Listen
	stopBroker, err := topology.Embed(cfg)
	if err != nil {
		return err
	}
	defer stopBroker()
	env = stage.NewEnv(cfg, env.Log, cluster) // the sink's qalter commands go to the simulation

	options := pageOptions(env)
	options.Simulated = true
	site := page.New(options)
	simulate := func(ctx context.Context, _ stage.Env) error { return cluster.Run(ctx) }
	stages := []stage.Func{simulate, topology.Produce, topology.Process, topology.Prioritise, followTopics(site)}
	return topology.Serve(cmd.Context(), env, site, stages...)
}
