package main

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/balance"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/config"
)

type budgetFlags struct{ at, format string }

func budgetCommand() *cobra.Command {
	var f budgetFlags
	cmd := &cobra.Command{
		Use:   "budget [PATH...]",
		Short: "Show each budget's amount, what is spent and accruing, and a forecast",
		Long: `Show each budget's amount, what is spent and accruing, and a forecast.

The budgets are the rows of a sheet with the columns FIELD, amount, from and to. "Spent" is the
period's part of the runs that have ended, and "accruing" of those that still go on. "Forecast"
is the total at the period's end, at the pace of the last week.

` + pathsHelp,
		Example: `  qstream budget --budgets examples/budgets.csv --prices examples/prices.csv \
    --at 2026-08-25T03:00 examples/logs
  qstream budget --config /etc/qstream/qstream.yaml --format json`,
		RunE: withSettings(abandonable(f.run)),
	}
	flags := cmd.Flags()
	stringSetting(flags, "budgets", "budgets.file", "the budgets, a CSV `file`")
	flags.StringVar(&f.at, "at", "", "show the balances as they were at this `time`, such as 2026-11-20T12:00")
	flags.StringVar(&f.format, "format", "table", "`table`, csv, or json with one object a line")
	completeWith(cmd, "format", reportFormats...)
	return cmd
}

func (f *budgetFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string) error {
	if !slices.Contains(reportFormats, f.format) {
		return config.Invalid("--format must be table, csv or json")
	}
	if cfg.Budgets.File == "" {
		return config.Invalid("there are no budgets; name their sheet with --budgets FILE, or set budgets.file")
	}
	settings, err := budgetsheet.SettingsOf(cfg)
	if err != nil {
		return err
	}
	at, err := f.time(settings.Zone)
	if err != nil {
		return err
	}
	book, err := budgetsheet.Load(settings)
	if err != nil {
		return err
	}
	var balances *balance.Balances
	err = withHistory(cmd, cfg, log, paths, func(in report.Input) (err error) {
		balances, err = balance.Strike(cmd.Context(), book, at, in)
		return err
	})
	if err != nil {
		return err
	}
	return f.write(balances, cmd.OutOrStdout(), cmd.ErrOrStderr())
}

func (f *budgetFlags) time(zone *time.Location) (time.Time, error) {
	now := time.Now().In(zone)
	if f.at == "" {
		return now, nil
	}
	at, err := report.ParseTime(f.at, zone)
	switch {
	case err != nil:
		return at, config.Invalid("--at: %w", err)
	case at.After(now):
		return at, config.Invalid("--at: that time has yet to come; the forecast says where each period will end")
	}
	return at.In(zone), nil
}

func (f *budgetFlags) write(b *balance.Balances, out, remarks io.Writer) (err error) {
	switch f.format {
	case "json":
		err = b.WriteJSON(out)
	case "csv":
		fmt.Fprintln(remarks, b.Heading())
		err = b.WriteCSV(out)
	default:
		fmt.Fprintln(out, b.Heading())
		err = b.WriteTable(out)
		remarks = out // a table is for people, who may see nothing else
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(remarks, b.Remarks())
	return err
}
