package main

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/logset"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
	"github.com/qstream-hpc/qstream/topology"
)

// pathsHelp is for the commands that read history.
const pathsHelp = `A PATH is a file (plain, .gz, .bz2, .xz or .zst), a folder, or - for standard input. For several
clusters, give CLUSTER=PATH for each. Without a PATH it reads the raw topic if there are brokers
(all clusters, unless the flag --cluster is given), and otherwise --logs.`

// withHistory gives a command the runs of the paths, the raw topic or the configured logs.
func withHistory(
	cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string, read func(report.Input) error,
) error {
	prices, err := tarifffiles.Load(cfg.Tariff())
	if err != nil {
		return err
	}
	debug.SetGCPercent(400) // nearly all that is allocated dies with its run
	in := report.Input{Tariff: prices, Log: log, Now: time.Now(), Reject: rejectPrinter(cmd)}
	if len(paths) > 0 || len(cfg.Brokers) == 0 || cmd.Flags().Changed("logs") {
		files, err := filesOf(cmd, cfg, paths)
		if err != nil {
			return err
		}
		in.History = report.Files(files)
		bar := progressbar.New("reading the logs", 0)
		defer bar.Close()
		return read(in)
	}

	bus, err := topology.Attach(cmd.Context(), cfg, log)
	if err != nil {
		return err
	}
	defer bus.Close()
	topic := report.RawTopic{Bus: bus}
	// Only the flags narrow it. The settings always name a source: this host's own.
	if cmd.Flags().Changed("cluster") {
		topic.Cluster = cfg.Cluster
	}
	if cmd.Flags().Changed("scheduler") {
		topic.Scheduler = cfg.Scheduler
	}
	in.History = topic
	return read(in)
}

// filesOf sorts the paths, or else the configured logs, into clusters.
func filesOf(cmd *cobra.Command, cfg *config.Config, paths []string) (files []processors.Files, err error) {
	if len(paths) == 0 && cfg.Logs == "" {
		return nil, config.Invalid("name the log files or their folder, or - for standard input")
	}
	if len(paths) == 0 {
		paths = []string{string(cfg.Logs)}
	}
	zone, err := cfg.Zone()
	if err != nil {
		return nil, err
	}
	options := logset.Options{Cluster: cfg.Cluster, Logs: string(cfg.Logs), IsChosen: cmd.Flags().Changed("cluster")}
	for _, set := range logset.Sort(cmd.Context(), paths, options) {
		if set.IsGuessed {
			const format = "The cluster of %.200s is called %s, after its server. To name it, give CLUSTER=PATH.\n"
			fmt.Fprintf(cmd.ErrOrStderr(), format, strings.Join(set.Paths, " "), set.Cluster)
		}
		source := job.Source{Cluster: set.Cluster, Scheduler: cfg.Scheduler}
		files = append(files, processors.Files{Paths: set.Paths, Stdin: cmd.InOrStdin(), Source: source, Zone: zone})
	}
	return files, nil
}

func rejectPrinter(cmd *cobra.Command) func(schemas.Reject) {
	return func(reject schemas.Reject) { fmt.Fprintln(cmd.ErrOrStderr(), "rejected:", wire.Describe(reject)) }
}
