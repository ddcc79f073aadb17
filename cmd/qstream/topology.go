package main

import (
	"fmt"
	"log/slog"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/topology"
)

func topologyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "topology",
		Short: "Create the Kafka topics that are missing, and check the others",
		Long: `Create the Kafka topics that are missing, and check the others.

Every stage does this when it starts. Run it by hand where the stages' Kafka users may
not create topics. It never alters a topic that exists: where a setting would lose data,
it warns and gives the remedy. The number of partitions cannot be changed later.`,
		Example: `  qstream topology --brokers kafka1:9092
  QSTREAM_KAFKA_PARTITIONS=24 qstream topology --brokers kafka1:9092 --topic-prefix hpc`,
		Args: cobra.NoArgs,
		RunE: withSettings(abandonable(runTopology)),
	}
}

func runTopology(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
	bus, err := topology.Connect(cmd.Context(), cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	states, err := topology.InspectTopics(cmd.Context(), bus, cfg.Kafka)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOPIC\tPARTITIONS\tREPLICAS\tKEEPS")
	for _, state := range states {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", state.Name, state.Partitions, state.Replicas, state.Keeps)
	}
	return table.Flush()
}
