package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/topology"
	"github.com/qstream-hpc/qstream/topology/forget"
)

func forgetCommand() *cobra.Command {
	var options forget.Options
	cmd := &cobra.Command{
		Use:   "forget [FILE...]",
		Short: "Take files, or a cluster, out of history; it can be undone",
		Long: `Take files, or a cluster, out of history.

FILE is the id or the name of a file that was sent, or the path (with a /) of a log or a folder of logs.
With none, the files that were sent are listed. Usage follows at once, and the index at the next replay.
The lines stay in the raw topic, and --undo brings them back.`,
		Example: `  qstream forget --config /etc/qstream/qstream.yaml
  qstream forget --config /etc/qstream/qstream.yaml 20271229
  qstream forget --brokers kafka1:9092 --cluster old-name --all`,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, args []string) error {
			if options.All && len(args) > 0 {
				return config.Invalid("give files or --all, and not both")
			}
			if options.Undo && !options.All && options.Server == "" && len(args) == 0 {
				return config.Invalid("--undo needs files, --server or --all")
			}
			options.Files = args
			return topology.Forget(cmd.Context(), cfg, log, stoppableOutput(cmd), options)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.All, "all", false, "all that has been sent of the cluster so far")
	flags.StringVar(&options.Server, "server", "", "the files whose job ids end in this server's `name`")
	flags.BoolVar(&options.Undo, "undo", false, "bring the files back")
	flags.BoolVar(&options.DryRun, "dry-run", false, "list the files, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("all", "server")
	return cmd
}
