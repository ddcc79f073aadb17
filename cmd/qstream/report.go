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
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/topology"
)

var reportFormats = []string{"table", "csv", "json"}

type reportFlags struct {
	by, where        []string
	from, to, format string
	strict           bool
}

func reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report --by FIELD[,FIELD...] [PATH...]",
		Short: "Sum jobs, core-hours, wait and cost for each value of some fields",
		Long: `Sum jobs, core-hours, wait and cost for each value of some fields.

A FIELD is any of the job document's (the prefix qstream. is optional), or end_day or end_month.
A PATH is a file (plain, .gz, .bz2, .xz or .zst), a folder, or - for standard input.
Without a PATH it reads the raw topic if there are brokers (all clusters, unless the flag --cluster
is given), and otherwise --logs. A run belongs to the period of its end, in the zone of --timezone.

What the total may lack is said under the table, or for CSV and JSON on standard error: skipped
files, rejected lines, days without a log, unpriced runs, and a field or value that no run has.`,
		Example: `  qstream report --by edh_application --prices examples/prices.csv examples/logs
  qstream report --by project,user --from 2026-08 --to 2026-09 --where queue=gpu --format csv`,
		RunE: withSettings(abandonable(f.run)),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.by, "by", nil, "group by these `fields`")
	flags.StringArrayVar(&f.where, "where", nil, "keep only runs with `FIELD=VALUE` or FIELD!=VALUE; may be repeated")
	flags.StringVar(&f.from, "from", "", "count runs that ended at or after this `time`, such as 2026-08 or 2026-08-24")
	flags.StringVar(&f.to, "to", "", "count runs that ended before this `time`")
	flags.StringVar(&f.format, "format", "table", "`table`, csv or json")
	flags.BoolVar(&f.strict, "strict", false, "exit with status 1 if the total may be short")
	completeWith(cmd, "format", reportFormats...)
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string) error {
	options, err := f.options(cfg)
	if err != nil {
		return err
	}
	r := report.New(options)
	if len(paths) == 0 && len(cfg.Brokers) > 0 && !cmd.Flags().Changed("logs") {
		err = reportTopic(cmd, cfg, log, r)
	} else {
		err = reportFiles(cmd, cfg, log, paths, r)
	}
	if err != nil {
		return err
	}
	if err := f.write(r, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil {
		return err
	}
	if f.strict {
		return r.Shortfall().Err()
	}
	return nil
}

// grouping reads --by.
func grouping(by []string, cfg *config.Config) (options report.Options, err error) {
	for _, field := range by {
		options.By = append(options.By, strings.TrimSpace(field))
	}
	if len(options.By) == 0 || slices.Contains(options.By, "") {
		return options, config.Invalid("say what to group by, as in --by user")
	}
	options.Zone, err = cfg.Zone()
	return options, err
}

func (f *reportFlags) options(cfg *config.Config) (report.Options, error) {
	options, err := grouping(f.by, cfg)
	if err != nil {
		return options, err
	}
	if !slices.Contains(reportFormats, f.format) {
		return options, config.Invalid("--format must be table, csv or json")
	}
	for _, text := range f.where {
		filter, err := report.ParseFilter(text)
		if err != nil {
			return options, config.Invalid("--where: %w", err)
		}
		options.Where = append(options.Where, filter)
	}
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

func (f *reportFlags) write(r *report.Report, out, remarks io.Writer) error {
	for _, remark := range r.EmptyColumns() {
		fmt.Fprintln(remarks, remark)
	}
	switch {
	case r.Total.Jobs == 0 && len(f.where) > 0:
		const remedy = "Names and values must match exactly; for several values, repeat --where."
		fmt.Fprintln(remarks, "No run was found.", remedy)
	case r.Total.Jobs == 0:
		fmt.Fprintln(remarks, "No run was found.")
	}
	var err error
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
	return r.WriteShortfall(remarks)
}

func reportFiles(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string, r *report.Report) error {
	bar := progressbar.New("reading the logs", 0)
	defer bar.Close()
	var addErr error // the first, since a receiver cannot return one
	receiver := wire.Receiver{
		Job: func(run wire.Document) {
			if addErr == nil {
				addErr = report.Add(run.JSON, r)
			}
		},
		Reject: rejectPrinter(cmd),
	}
	if err := convertFiles(cmd.Context(), cfg, log, paths, cmd.InOrStdin(), receiver, &r.Short); err != nil {
		return err
	}
	return addErr
}

func reportTopic(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, r *report.Report) error {
	bus, err := topology.Attach(cmd.Context(), cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	topic := report.RawTopic{Bus: bus, Log: log, Settings: processors.SettingsOf(cfg), Reject: rejectPrinter(cmd)}
	// Only the flags narrow the report. The settings always name a source: this host's own.
	if cmd.Flags().Changed("cluster") {
		topic.Cluster = cfg.Cluster
	}
	if cmd.Flags().Changed("scheduler") {
		topic.Scheduler = cfg.Scheduler
	}
	return r.AddTopic(cmd.Context(), topic)
}
