package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/demo"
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
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error {
			dir, err := os.MkdirTemp("", "qstream-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			cluster, err := demo.New(dir)
			if err != nil {
				return err
			}
			fmt.Fprintln(env.Stdout, "The cluster, its users and its prices are simulated. Open the address below; Ctrl-C ends the demo.")
			cfg := cluster.Config()
			cfg.Listen = env.Config.Listen
			stop, err := topology.Embed(cfg)
			if err != nil {
				return err
			}
			defer stop()
			env = stage.NewEnv(cfg, env.Log, cluster) // the sink's qalter commands go to the simulation
			site := newPage(env)
			site.Simulated = true
			return topology.Serve(cmd.Context(), env, site, simulateCluster(cluster), topology.Produce, topology.Process, topology.Prioritise, followTopics(site))
		}),
	}
}

func simulateCluster(cluster *demo.Cluster) stage.Func { return cluster.Run }
