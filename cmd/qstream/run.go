package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/topology"
)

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
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, _ []string) error {
			return runStages(cmd, cfg, log, once)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&once, "once", false, "stop when all that the logs hold has reached the sinks, and print a summary")
	priorityFlags(flags)
	dryRunFlag(flags)
	return cmd
}

func runStages(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, once bool) error {
	if cfg.Priority.DryRun && !cfg.Priority.Enabled && cmd.Flags().Changed("dry-run") {
		const problem = "--dry-run concerns only priorities, and all else would still be written"
		return config.Invalid("%s; give --priority with it", problem)
	}
	if err := checkBudgets(cfg, log, once); err != nil {
		return err
	}
	work := func(ctx context.Context) error {
		if once {
			return runOnce(ctx, cfg, log, stoppableOutput(cmd))
		}
		if cfg.Listen == "" {
			return topology.Run(ctx, cfg, log, stoppableOutput(cmd), nil)
		}
		page, err := newPage(ctx, cfg, log, false)
		if err != nil {
			return err
		}
		return topology.Run(ctx, cfg, log, stoppableOutput(cmd), page)
	}
	if len(cfg.Brokers) > 0 {
		return work(cmd.Context())
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "No --brokers: using an embedded broker, which keeps nothing between starts.")
	return topology.Embed(cmd.Context(), cfg, work)
}

// checkBudgets lets a single pass fail on a broken sheet. A service goes on without it, since it can be mended later.
func checkBudgets(cfg *config.Config, log *slog.Logger, once bool) error {
	switch {
	case !cfg.Priority.Enabled || cfg.Priority.OverBudget != policy.Last:
		return nil
	case cfg.Budgets.File == "":
		log.Warn("priority.over_budget is last, but there is no budgets.file, so nobody goes last")
		return nil
	case !once:
		return nil
	}
	settings, err := budgetsheet.SettingsOf(cfg)
	if err == nil {
		_, err = budgetsheet.Load(settings)
	}
	return err
}

// runOnce takes the logs through the stages, and prints what that added to the topics.
func runOnce(ctx context.Context, cfg *config.Config, log *slog.Logger, stdout io.Writer) error {
	bus, err := topology.Connect(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	options := report.SummaryOptions{Bus: bus, Source: cfg.Source(), Attributes: cfg.Attributes}
	summary, err := report.BeginSummary(ctx, options)
	if err != nil {
		return err
	}
	return topology.Once(ctx, cfg, log, topology.OnceOptions{Bus: bus, Stdout: stdout, Summarise: summary.Write})
}
