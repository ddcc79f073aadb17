package main

import (
	"log/slog"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/topology"
)

func produceCommand() *cobra.Command {
	var again string
	cmd := &cobra.Command{
		Use:     "produce",
		Short:   "Follow this controller's accounting logs, and send them to Kafka",
		Example: "  qstream produce --brokers kafka1:9092 --cluster hpc1",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			if again != "" {
				return topology.ProduceAgain(cmd.Context(), cfg, log, cmd.OutOrStdout(), again)
			}
			return topology.Produce(cmd.Context(), cfg, log)
		}),
	}
	cmd.Flags().StringVar(&again, "again", "", "only send the log of this `name` once more, as verify may ask")
	return cmd
}

func processCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "process",
		Short:   "Turn raw lines into events, priced job documents and usage",
		Example: "  qstream process --brokers kafka1:9092 --prices prices.csv",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			// Its heap is mostly live jobs, and the collector's default would leave as much again as garbage.
			debug.SetGCPercent(60)
			return topology.Process(cmd.Context(), cfg, log)
		}),
	}
}

func sinkCommand() *cobra.Command {
	index := openSearchSinkCommand()
	cmd := parentCommand("sink", "Write the topics to OpenSearch or to PBS")
	cmd.Example = index.Example
	cmd.AddCommand(index, qalterSinkCommand())
	return cmd
}

func openSearchSinkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "opensearch",
		Short:   "Write job documents to OpenSearch",
		Example: "  qstream sink opensearch --brokers kafka1:9092 --opensearch https://search:9200",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			return topology.Index(cmd.Context(), cfg, log)
		}),
	}
}

func qalterSinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "qalter",
		Short: "Write priorities to this controller's waiting jobs",
		Example: `  qstream sink qalter --brokers kafka1:9092 --cluster hpc1 --dry-run
  qstream sink qalter --brokers kafka1:9092 --cluster hpc1 --gate`,
		Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			return topology.Prioritise(cmd.Context(), cfg, log, stoppableOutput(cmd))
		}),
	}
	gateFlag(cmd.Flags())
	dryRunFlag(cmd.Flags())
	return cmd
}

func dryRunFlag(flags *pflag.FlagSet) {
	boolSetting(flags, "dry-run", "priority.dry_run", "print the qalter commands, and run none")
}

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
		Short:   "Serve the read-only live page and API (default " + config.DefaultListen + ")",
		Example: "  qstream serve --brokers kafka1:9092",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			page, err := newPage(cmd.Context(), cfg, log, false)
			if err != nil {
				return err
			}
			debug.SetGCPercent(20) // most of its memory is runs, which stay, and have no pointer to follow
			return topology.ServePage(cmd.Context(), cfg, log, page)
		}),
	}
}
