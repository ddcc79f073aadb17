package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qstream-hpc/qstream/internal/backlog"
	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/monitor"
	"github.com/qstream-hpc/qstream/internal/page"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/producers"
	"github.com/qstream-hpc/qstream/sinks/opensearch"
	"github.com/qstream-hpc/qstream/sinks/qalter"
	"github.com/qstream-hpc/qstream/topology"
)

// service runs stages until they are stopped, and serves metrics if there is an address for them.
func service(ctx context.Context, env stage.Env, site *page.Page, stages ...stage.Func) error {
	all := []stage.Func{topology.Connected(stages...)}
	switch {
	case site != nil:
		all = append(all, monitor.Serve(site))
	case env.Config.Listen != "":
		all = append(all, monitor.Serve(nil))
	}
	return topology.Run(ctx, env, all...)
}

// stageCommand runs one stage, and measures the lag of its groups.
func stageCommand(use, short, example string, run stage.Func, groups ...bus.Group) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error {
			return service(cmd.Context(), env, nil, run, (&backlog.Monitor{Groups: groups}).Run)
		}),
	}
}

func produceCommand() *cobra.Command {
	return stageCommand("produce", "Follow this controller's accounting logs, and send them to Kafka",
		"  qstream produce --brokers kafka1:9092 --cluster hpc1", producers.Run)
}

func processCommand() *cobra.Command {
	cmd := stageCommand("process", "Turn raw lines into events, priced job documents and usage",
		"  qstream process --brokers kafka1:9092 --prices prices.csv", processors.Run, bus.Processors)
	// Its heap is mostly live jobs, and the collector's default would leave as much again as garbage.
	cmd.PreRun = func(*cobra.Command, []string) { debug.SetGCPercent(60) }
	return cmd
}

func sinkCommand() *cobra.Command {
	priorities := stageCommand("qalter", "Write priorities to this controller's waiting jobs",
		"  qstream sink qalter --brokers kafka1:9092 --cluster hpc1 --dry-run\n  qstream sink qalter --brokers kafka1:9092 --cluster hpc1 --gate", qalter.Run)
	gateFlag(priorities.Flags())
	boolSetting(priorities.Flags(), "dry-run", "priority.dry_run", dryRunUsage)
	cmd := parentCommand("sink", "Write the topics to OpenSearch or to PBS")
	cmd.Example = "  qstream sink opensearch --brokers kafka1:9092 --opensearch https://search:9200"
	cmd.AddCommand(stageCommand("opensearch", "Write job documents to OpenSearch", cmd.Example, opensearch.Run, bus.Indexers), priorities)
	return cmd
}

const dryRunUsage = "print the qalter commands, and run none"

func priorityFlags(flags *pflag.FlagSet) {
	boolSetting(flags, "priority", "priority.enabled", "let those who run least start first")
	gateFlag(flags)
}

func gateFlag(flags *pflag.FlagSet) {
	boolSetting(flags, "gate", "gate.enabled", "also hold each scheduling cycle until the priorities are current")
}

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "serve",
		Short:   "Serve the read-only live page (default " + monitor.DefaultAddress + ")",
		Example: "  qstream serve --brokers kafka1:9092",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error {
			site := page.New(env)
			return service(cmd.Context(), env, site, site.Run)
		}),
	}
}

func runCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run all stages in one process",
		Long: `Run all stages in one process.

Without --brokers it embeds a broker that keeps nothing, and reads all logs again at each
start. Without --opensearch nothing is indexed. It alters jobs only with --priority or
--gate, and serves the page only with --listen.`,
		Example: `  qstream run --once --logs examples/logs --prices examples/prices.csv
  qstream run --brokers kafka1:9092 --opensearch https://search:9200 --prices prices.csv --priority`,
		Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, args []string) error {
			cfg := env.Config
			if cfg.Priority.DryRun && !cfg.Priority.Enabled && cmd.Flags().Changed("dry-run") {
				return config.Invalid("--dry-run concerns only priorities, and all else would still be written; give --priority with it")
			}
			if len(cfg.Brokers) == 0 {
				stop, err := topology.Embed(cfg)
				if err != nil {
					return err
				}
				defer stop()
				fmt.Fprintln(cmd.ErrOrStderr(), "No --brokers: using an embedded broker, which keeps nothing between starts.")
			}
			if once {
				return withKafka(topology.Connect, func(cmd *cobra.Command, env stage.Env, _ []string) error { return topology.Once(cmd.Context(), env) })(cmd, env, args)
			}
			stages, lag := []stage.Func{producers.Run, processors.Run}, &backlog.Monitor{Groups: []bus.Group{bus.Processors, bus.Indexers}}
			if cfg.OpenSearch.URL != "" {
				stages = append(stages, opensearch.Run)
			}
			if cfg.Priority.Enabled {
				stages = append(stages, qalter.Run)
			}
			if cfg.Listen == "" {
				return service(cmd.Context(), env, nil, append(stages, lag.Run)...)
			}
			site := page.New(env) // it measures the lag itself
			return service(cmd.Context(), env, site, append(stages, site.Run)...)
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "stop when all that the logs hold has reached the sinks, and print a summary")
	priorityFlags(cmd.Flags())
	boolSetting(cmd.Flags(), "dry-run", "priority.dry_run", dryRunUsage)
	return cmd
}
