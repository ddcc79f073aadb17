package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/statement"
	"github.com/qstream-hpc/qstream/internal/config"
)

var statementFormats = []string{"table", "csv", "xlsx"}

type statementFlags struct {
	by, where     []string
	month, format string
	strict        bool
}

func statementCommand() *cobra.Command {
	var f statementFlags
	cmd := &cobra.Command{
		Use:   "statement --month YYYY-MM --by FIELD[,FIELD...] [PATH...]",
		Short: "Bill a month: a line for each payer, item and rate",
		Long: `Bill a month: a line for each payer, item and rate.

The fields of --by, or labels such as department, say who the payers are. A run is billed for the
time that it used in the month, in the zone of --timezone, also if it is still going. So a month
can be closed on the 1st. What the total may lack is said as by report.

` + pathsHelp,
		Example: `  qstream statement --month 2026-08 --by user --prices examples/prices.csv examples/logs
  qstream statement --month 2026-11 --by department --strict --format xlsx > 2026-11.xlsx`,
		RunE: withSettings(abandonable(f.run)),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.month, "month", "", "the `month`, such as 2026-11")
	flags.StringSliceVar(&f.by, "by", nil, "the `fields` that name a payer")
	flags.StringArrayVar(&f.where, "where", nil, whereUsage)
	flags.StringVar(&f.format, "format", "table", "`table`, csv, or xlsx, which also lists the runs")
	flags.BoolVar(&f.strict, "strict", false, strictUsage)
	completeWith(cmd, "format", statementFormats...)
	return cmd
}

func (f *statementFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string) error {
	options, err := f.options(cfg, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	var made *statement.Statement
	err = withHistory(cmd, cfg, log, paths, func(in report.Input) (err error) {
		made, err = statement.Make(cmd.Context(), options, in, f.format == "xlsx")
		return err
	})
	if err != nil {
		return err
	}
	if err := f.write(made, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil {
		return err
	}
	return conclude(cmd, made.Report, f.strict)
}

func (f *statementFlags) options(cfg *config.Config, out io.Writer) (report.Options, error) {
	options, err := grouping(f.by, f.where, cfg)
	if err != nil {
		return options, err
	}
	file, isFile := out.(*os.File)
	switch {
	case !slices.Contains(statementFormats, f.format):
		return options, config.Invalid("--format must be table, csv or xlsx")
	case f.format == "xlsx" && isFile && term.IsTerminal(int(file.Fd())):
		return options, config.Invalid("a workbook is not for the terminal; add > statement.xlsx")
	case f.month == "":
		return options, config.Invalid("say which month to bill, as in --month 2026-11")
	}
	options.From, options.To, err = report.ParseMonth(f.month, options.Zone)
	if err != nil {
		return options, config.Invalid("--month: %w", err)
	}
	return options, nil
}

func (f *statementFlags) write(s *statement.Statement, out, remarks io.Writer) (err error) {
	writeEmptiness(s.Report, remarks)
	switch f.format {
	case "xlsx":
		err = s.WriteWorkbook(out)
	case "csv":
		fmt.Fprintln(remarks, s.Period())
		err = s.WriteCSV(out)
	default:
		fmt.Fprintln(out, s.Period())
		err = s.WriteTable(out)
		remarks = out // a table is for people, who may see nothing else
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(remarks, s.Remarks())
	return err
}
