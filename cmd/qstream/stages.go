package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/topology"
)

// stageCommand runs one stage, and measures the lag of its groups.
func stageCommand(use, short, example string, run stage.Func, groups ...kafka.Group) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error {
			return topology.Serve(cmd.Context(), env, nil, run, topology.MeasureLag(groups...))
		}),
	}
}

func produceCommand() *cobra.Command {
	return stageCommand("produce", "Follow this controller's accounting logs, and send them to Kafka",
		"  qstream produce --brokers kafka1:9092 --cluster hpc1", topology.Produce)
}

func processCommand() *cobra.Command {
	cmd := stageCommand("process", "Turn raw lines into events, priced job documents and usage",
		"  qstream process --brokers kafka1:9092 --prices prices.csv", topology.Process, kafka.Processors)
	// Its heap is mostly live jobs, and the collector's default would leave as much again as garbage.
	cmd.PreRun = func(*cobra.Command, []string) { debug.SetGCPercent(60) }
	return cmd
}

func sinkCommand() *cobra.Command {
	priorities := stageCommand("qalter", "Write priorities to this controller's waiting jobs",
		"  qstream sink qalter --brokers kafka1:9092 --cluster hpc1 --dry-run\n  qstream sink qalter --brokers kafka1:9092 --cluster hpc1 --gate", topology.Prioritise)
	gateFlag(priorities.Flags())
	boolSetting(priorities.Flags(), "dry-run", "priority.dry_run", dryRunUsage)
	cmd := parentCommand("sink", "Write the topics to OpenSearch or to PBS")
	cmd.Example = "  qstream sink opensearch --brokers kafka1:9092 --opensearch https://search:9200"
	cmd.AddCommand(stageCommand("opensearch", "Write job documents to OpenSearch", cmd.Example, topology.Index, kafka.Indexers), priorities)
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
		Short:   "Serve the read-only live page (default " + config.DefaultListen + ")",
		Example: "  qstream serve --brokers kafka1:9092",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error {
			site := newPage(env)
			return topology.Serve(cmd.Context(), env, site, followTopics(site))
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
				return withKafka(topology.Connect, func(cmd *cobra.Command, env stage.Env, _ []string) error { return runOnce(cmd.Context(), env) })(cmd, env, args)
			}
			stages, lag := []stage.Func{topology.Produce, topology.Process}, topology.MeasureLag(kafka.Processors, kafka.Indexers)
			if cfg.OpenSearch.URL != "" {
				stages = append(stages, topology.Index)
			}
			if cfg.Priority.Enabled {
				stages = append(stages, topology.Prioritise)
			}
			if cfg.Listen == "" {
				return topology.Serve(cmd.Context(), env, nil, append(stages, lag)...)
			}
			site := newPage(env) // it measures the lag itself
			return topology.Serve(cmd.Context(), env, site, append(stages, followTopics(site))...)
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "stop when all that the logs hold has reached the sinks, and print a summary")
	priorityFlags(cmd.Flags())
	boolSetting(cmd.Flags(), "dry-run", "priority.dry_run", dryRunUsage)
	return cmd
}
