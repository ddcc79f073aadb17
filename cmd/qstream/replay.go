package main

import (
	"log/slog"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/topology"
	"github.com/qstream-hpc/qstream/topology/replay"
)

func replayCommand() *cobra.Command {
	var options replay.Options
	var by []string
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Rebuild a cluster's index from the raw topic, and swap it in",
		Long: `Rebuild a cluster's index from the raw topic, and swap it in.

It uses today's configuration and price book. Dashboards keep answering, the other stages
keep running, and no PBS job is altered. If it is interrupted, run it again.`,
		Example: `  qstream replay --config /etc/qstream/qstream.yaml --dry-run --by end_month,project
  qstream replay --brokers kafka1:9092 --opensearch https://search:9200 --cluster hpc1 --prices prices.csv`,
		Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			if cmd.Flags().Changed("by") {
				if !options.DryRun {
					return config.Invalid("--by shows what a replay would change, so it needs --dry-run")
				}
				groups, err := grouping(by, nil, cfg)
				if err != nil {
					return err
				}
				options.Breakdown = report.NewComparison(groups)
			}
			debug.SetGCPercent(300) // nearly all that is allocated dies with its batch
			return topology.Replay(cmd.Context(), cfg, log, stoppableOutput(cmd), options)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would change, and change nothing")
	flags.StringSliceVar(&by, "by", nil, "with --dry-run, show the changes by these `fields`, as in report")
	flags.BoolVar(&options.Force, "force", false,
		"go on even if runs or their prices would be lost, or EDH's index is not named for this scheduler")
	flags.BoolVar(&options.Adopt, "adopt", false, "carry over the documents of EDH's index")
	flags.BoolVar(&options.Rollback, "rollback", false, "go back to the previous index, and add the later runs to it")
	flags.BoolVar(&options.Prune, "prune", false, "only delete the indices other than the serving and the previous one")
	cmd.MarkFlagsMutuallyExclusive("adopt", "rollback", "prune")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "rollback")
	cmd.MarkFlagsMutuallyExclusive("by", "adopt")
	cmd.MarkFlagsMutuallyExclusive("by", "prune")
	return cmd
}
