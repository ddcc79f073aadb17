package main

import (
	"log/slog"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/topology"
)

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Compare the logs, the raw topic and the index",
		Long: `Compare the logs, the raw topic and the index.

It names the days and runs that differ and the commands that mend them, and then exits with 1.
It changes nothing, and the stages may keep running. Prices are compared by replay --dry-run.`,
		Example: `  qstream verify --config /etc/qstream/qstream.yaml
  qstream verify --brokers kafka1:9092 --opensearch https://search:9200 --cluster hpc1`,
		Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			debug.SetGCPercent(300) // nearly all that is allocated dies with its batch
			return topology.Verify(cmd.Context(), cfg, log, stoppableOutput(cmd))
		}),
	}
}
