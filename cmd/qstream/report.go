package main

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/config"
)

var reportFormats = []string{"table", "csv", "json"}

const (
	whereUsage  = "keep only runs with `FIELD=VALUE` or FIELD!=VALUE; may be repeated"
	strictUsage = "exit with status 1 if the total may be short"
)

type reportFlags struct {
	by, where, show  []string
	from, to, format string
	split, strict    bool
}

func reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report --by FIELD[,FIELD...] [PATH...]",
		Short: "Sum jobs, core-hours, wait and cost for each value of some fields",
		Long: `Sum jobs, core-hours, wait and cost for each value of some fields.

A FIELD is any of the job document's (the prefix qstream. is optional), a label, or end_day or
end_month. A run belongs to the period of its end, in the zone of --timezone. With --split it is
divided by the time that it used, and runs that are still going count too.

` + pathsHelp + `

What the total may lack is said under the table, or for CSV and JSON on standard error: skipped
files, rejected lines, days without a log, unpriced runs, a field or value that no run has, and
a rate or factor that cannot apply.`,
		Example: `  qstream report --by edh_application --prices examples/prices.csv examples/logs
  qstream report --by project,user --from 2026-08 --to 2026-09 --where queue=gpu --format csv
  qstream report --by end_day --split --show gpu_hours,utilisation`,
		RunE: withSettings(abandonable(f.run)),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.by, "by", nil, "group by these `fields`")
	flags.StringArrayVar(&f.where, "where", nil, whereUsage)
	flags.StringVar(&f.from, "from", "", "count runs that ended at or after this `time`, such as 2026-08 or 2026-08-24")
	flags.StringVar(&f.to, "to", "", "count runs that ended before this `time`")
	flags.StringVar(&f.format, "format", "table", "`table`, csv or json")
	flags.BoolVar(&f.strict, "strict", false, strictUsage)
	flags.BoolVar(&f.split, "split", false, "divide runs over periods by the time used")
	flags.StringSliceVar(&f.show, "show", nil, "add these `columns`: "+strings.Join(report.ColumnNames(), ", "))
	completeWith(cmd, "show", report.ColumnNames()...)
	completeWith(cmd, "format", reportFormats...)
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string) error {
	options, err := f.options(cfg)
	if err != nil {
		return err
	}
	options.Capacity = capacityOf(cmd.Context(), cfg, log)
	r := report.New(options)
	err = withHistory(cmd, cfg, log, paths, func(in report.Input) error { return r.Read(cmd.Context(), in) })
	if err != nil {
		return err
	}
	if err := f.write(r, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil {
		return err
	}
	return conclude(cmd, r, f.strict)
}

// conclude follows the figures and their remarks.
func conclude(cmd *cobra.Command, r *report.Report, strict bool) error {
	fmt.Fprint(cmd.ErrOrStderr(), r.IdleRules())
	if strict {
		return r.Shortfall().Err()
	}
	return nil
}

// grouping reads --by and --where.
func grouping(by, where []string, cfg *config.Config) (options report.Options, err error) {
	for _, field := range by {
		options.By = append(options.By, strings.TrimSpace(field))
	}
	if len(options.By) == 0 || slices.Contains(options.By, "") {
		return options, config.Invalid("say what to group by, as in --by user")
	}
	for _, text := range where {
		filter, err := report.ParseFilter(text)
		if err != nil {
			return options, config.Invalid("--where: %w", err)
		}
		options.Where = append(options.Where, filter)
	}
	options.Currency = cfg.Costs.Currency
	options.Labels = cfg.LabelNames()
	options.Zone, err = cfg.Zone()
	return options, err
}

func (f *reportFlags) options(cfg *config.Config) (report.Options, error) {
	options, err := grouping(f.by, f.where, cfg)
	if err != nil {
		return options, err
	}
	if !slices.Contains(reportFormats, f.format) {
		return options, config.Invalid("--format must be table, csv or json")
	}
	for _, name := range f.show {
		column, err := report.ParseColumn(name)
		if err != nil {
			return options, config.Invalid("--show: %w", err)
		}
		options.Show = append(options.Show, column)
	}
	options.Split = f.split
	options.From, options.To, err = f.period(options.Zone)
	return options, err
}

// period reads --from and --to. One that is not given is the zero time.
func (f *reportFlags) period(zone *time.Location) (from, to time.Time, err error) {
	if f.from != "" {
		from, err = report.ParseTime(f.from, zone)
		if err != nil {
			return from, to, config.Invalid("--from: %w", err)
		}
	}
	if f.to != "" {
		to, err = report.ParseTime(f.to, zone)
		if err != nil {
			return from, to, config.Invalid("--to: %w", err)
		}
		if !to.After(from) {
			const remedy = "for one month, give --from 2026-08 --to 2026-09"
			return from, to, config.Invalid("--to is exclusive and must be after --from; %s", remedy)
		}
	}
	return from, to, nil
}

// writeEmptiness explains a column or a table that has nothing in it.
func writeEmptiness(r *report.Report, remarks io.Writer) {
	for _, remark := range r.EmptyColumns() {
		fmt.Fprintln(remarks, remark)
	}
	switch {
	case r.Total.Jobs == 0 && len(r.Where) > 0:
		const remedy = "Names and values must match exactly; for several values, repeat --where."
		fmt.Fprintln(remarks, "No run was found.", remedy)
	case r.Total.Jobs == 0:
		fmt.Fprintln(remarks, "No run was found.")
	}
}

func (f *reportFlags) write(r *report.Report, out, remarks io.Writer) (err error) {
	writeEmptiness(r, remarks)
	switch f.format {
	case "json":
		err = r.WriteJSON(out)
	case "csv":
		fmt.Fprintln(remarks, r.Period())
		err = r.WriteCSV(out)
	default:
		fmt.Fprintln(out, r.Period())
		err = r.WriteTable(out, 0)
		remarks = out // a table is for people, who may see nothing else
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(remarks, r.Remarks())
	return err
}
