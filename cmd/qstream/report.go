package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/topology"
)

type reportFlags struct {
	by, where        []string
	from, to, format string
}

func reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report --by FIELD[,FIELD...] [PATH...]",
		Short: "Sum jobs, core-hours, wait and cost for each value of some fields",
		Long: `Sum jobs, core-hours, wait and cost for each value of some fields.

A FIELD is any of the job document's, or end_day or end_month. Without a PATH it reads the
raw topic if there are brokers (all clusters, unless the flag --cluster is given), and
otherwise --logs. A run belongs to the period of its end, in the zone of --timezone.`,
		Example: `  qstream report --by edh_application --prices examples/prices.csv examples/logs
  qstream report --by project,user --from 2026-08 --to 2026-09 --where queue=gpu --format csv`,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, paths []string) error {
			options, err := f.options(env.Config)
			if err != nil {
				return err
			}
			r := report.New(options)
			if len(paths) == 0 && len(env.Config.Brokers) > 0 && !cmd.Flags().Changed("logs") {
				err = withKafka(topology.Attach, func(cmd *cobra.Command, env stage.Env, _ []string) error { return reportTopic(cmd, env, r) })(cmd, env, nil)
			} else {
				err = reportFiles(cmd, env, paths, r)
			}
			if err != nil {
				return err
			}
			return f.write(r, env.Stdout, cmd.ErrOrStderr())
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.by, "by", nil, "group by these `fields`")
	flags.StringArrayVar(&f.where, "where", nil, "keep only runs with `FIELD=VALUE` or FIELD!=VALUE; may be repeated")
	flags.StringVar(&f.from, "from", "", "count runs that ended at or after this `time`, such as 2026-08 or 2026-08-24")
	flags.StringVar(&f.to, "to", "", "count runs that ended before this `time`")
	flags.StringVar(&f.format, "format", "table", "`table`, csv or json")
	completeWith(cmd, "format", "table", "csv", "json")
	return cmd
}

func (f *reportFlags) options(cfg *config.Config) (o report.Options, err error) {
	for _, field := range f.by {
		o.By = append(o.By, strings.TrimSpace(field))
	}
	if len(o.By) == 0 || slices.Contains(o.By, "") {
		return o, config.Invalid("say what to group by, as in --by user")
	}
	if !slices.Contains([]string{"table", "csv", "json"}, f.format) {
		return o, config.Invalid("--format must be table, csv or json")
	}
	for _, text := range f.where {
		filter, err := report.ParseFilter(text)
		if err != nil {
			return o, config.Invalid("--where: %w", err)
		}
		o.Where = append(o.Where, filter)
	}
	if o.Zone, err = cfg.Zone(); err != nil {
		return o, err
	}
	bound := func(flag, text string) (when time.Time, err error) {
		if text != "" {
			if when, err = report.ParseTime(text, o.Zone); err != nil {
				err = config.Invalid("--%s: %w", flag, err)
			}
		}
		return when, err
	}
	if o.From, err = bound("from", f.from); err == nil {
		o.To, err = bound("to", f.to)
	}
	if err == nil && f.to != "" && !o.To.After(o.From) {
		err = config.Invalid("--to is exclusive and must be after --from; for one month, give --from 2026-08 --to 2026-09")
	}
	return o, err
}

func (f *reportFlags) write(r *report.Report, out, remarks io.Writer) (err error) {
	for _, name := range r.Unknown() {
		fmt.Fprintf(remarks, "No run has a field %q; qstream convert --to jobs shows the fields.\n", name)
	}
	if r.Total.Jobs == 0 {
		fmt.Fprintln(remarks, "No run was found. Names and values must match exactly; for several values, repeat --where.")
	}
	switch f.format {
	case "json":
		return r.WriteJSON(out)
	case "csv":
		fmt.Fprintln(remarks, r.Period())
		return r.WriteCSV(out)
	}
	fmt.Fprintln(out, r.Period())
	err = r.WriteTable(out, 0)
	r.WriteUnpriced(out)
	return err
}

func reportFiles(cmd *cobra.Command, env stage.Env, paths []string, r *report.Report) error {
	bar := progressbar.New("reading the logs", 0)
	defer bar.Close()
	var failure error
	_, err := convertFiles(cmd.Context(), cmd, env, paths, wire.Receiver{Job: func(document wire.Document) {
		failure = cmp.Or(failure, report.Add(document.JSON, r))
	}})
	return cmp.Or(err, failure)
}

func reportTopic(cmd *cobra.Command, env stage.Env, r *report.Report) error {
	wanted := func(source job.Source) bool {
		return (!cmd.Flags().Changed("cluster") || source.Cluster == env.Config.Cluster) && (!cmd.Flags().Changed("scheduler") || source.Scheduler == env.Config.Scheduler)
	}
	for partition := range env.Bus.Partitions {
		if cmd.Flags().Changed("cluster") && partition != env.Bus.Partition(env.Config.Cluster) {
			continue
		}
		if err := reportPartition(cmd.Context(), env, partition, wanted, r); err != nil {
			return err
		}
	}
	return nil
}

func reportPartition(ctx context.Context, env stage.Env, partition int32, wanted func(job.Source) bool, r *report.Report) error {
	history, err := processors.OpenHistory(env.Bus, env.Log, processors.SettingsOf(env.Config), partition, wanted)
	if err != nil {
		return err
	}
	defer history.Close()
	// The first document of a run counts, and the log wins. So adopted ones wait.
	var adopted [][]byte
	err = history.CatchUp(ctx, fmt.Sprint("reading partition ", partition), func(documents []wire.Document) (err error) {
		for _, document := range documents {
			if document.Adopted {
				adopted = append(adopted, document.JSON)
			} else {
				err = cmp.Or(err, report.Add(document.JSON, r))
			}
		}
		return err
	})
	for _, document := range adopted {
		err = cmp.Or(err, report.Add(document, r))
	}
	return err
}
