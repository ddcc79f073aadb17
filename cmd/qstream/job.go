package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/api"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/lookup"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/rosterfiles"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// What only adds to an answer gets this long: a processor's copy of the queue, and PBS's comment.
const patienceForExtras = 5 * time.Second

type jobFlags struct{ format, submitted string }

func jobCommand() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "job ID [PATH...]",
		Short: "Say why a job waits, where it runs, or what it cost and why",
		Long: `Say why a job waits, where it runs, or what it cost and why.

ID is as qsub gave it, or its number alone. An array is summed up; 123[4] is one of its subjobs.
With --server, or QSTREAM_SERVER, it asks a running qstream, which needs no right to the logs.

` + pathsHelp,
		Example: `  qstream job 1234 --server http://qstream.example.org:8470
  qstream job 1042 --prices examples/prices.csv examples/logs`,
		Args: cobra.MinimumNArgs(1),
		RunE: withSettings(abandonable(f.run)),
	}
	flags := cmd.Flags()
	stringSetting(flags, "server", "server", "ask the qstream whose page is at this `URL`")
	flags.StringVar(&f.format, "format", "text", "`text` or json")
	flags.StringVar(&f.submitted, "submitted", "", "take the job that had the number at this `time`")
	completeWith(cmd, "format", "text", "json")
	return cmd
}

func (f *jobFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, args []string) error {
	if f.format != "text" && f.format != "json" {
		return config.Invalid("--format must be text or json")
	}
	id, err := lookup.ParseID(args[0])
	if err != nil {
		return config.Invalid("%w", err)
	}
	var answer *lookup.Job
	switch paths := args[1:]; {
	case len(paths) > 0 && cmd.Flags().Changed("server"), len(paths) > 0 && isOnlyAnID(paths[0]):
		return config.Invalid("give one job's id, and then either --server or the logs")
	case len(paths) == 0 && cfg.Server != "" && !cmd.Flags().Changed("logs"):
		answer, err = f.askServer(cmd, cfg, args[0])
	default:
		answer, err = f.readHistory(cmd, cfg, log, id, paths)
	}
	if err != nil {
		return err
	}
	addFreshComment(cmd.Context(), cfg, answer)

	if f.format == "text" {
		_, err = io.WriteString(cmd.OutOrStdout(), answer.Text())
		return err
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(answer)
}

// isOnlyAnID tells a second job from a log, whose name is a number too.
func isOnlyAnID(arg string) bool {
	_, idErr := lookup.ParseID(arg)
	_, fileErr := os.Stat(arg)
	return idErr == nil && fileErr != nil && len(job.NumberOf(arg)) != len("20060102")
}

func (f *jobFlags) askServer(cmd *cobra.Command, cfg *config.Config, id string) (*lookup.Job, error) {
	password, err := cfg.Page.ReadPassword()
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	// Only the flags narrow it. The settings always name a source: this host's own.
	for _, flag := range []string{"cluster", "scheduler", "submitted"} {
		if cmd.Flags().Changed(flag) {
			query.Set(flag, cmd.Flag(flag).Value.String())
		}
	}
	client := api.Client{URL: cfg.Server, Username: cfg.Page.Username, Password: password}
	return client.Job(cmd.Context(), id, query)
}

func (f *jobFlags) readHistory(
	cmd *cobra.Command, cfg *config.Config, log *slog.Logger, id lookup.ID, paths []string,
) (answer *lookup.Job, err error) {
	options := lookup.Options{ID: id, Currency: cfg.Costs.Currency, Wants: func(job.Source) bool { return true }}
	options.Zone, err = cfg.Zone()
	if err != nil {
		return nil, err
	}
	if f.submitted != "" {
		options.Submitted, err = report.ParseTime(f.submitted, options.Zone)
		if err != nil {
			return nil, config.Invalid("--submitted: %w", err)
		}
	}
	err = withHistory(cmd, cfg, log, paths, func(in report.Input) error {
		options.Now = in.Now
		search := &lookup.Search{Options: options}
		query := search.Query()
		in.Reject = query.Reject // those of other jobs are no news here
		if err := in.Read(cmd.Context(), query); err != nil {
			return err
		}
		seen, err := lookInQueues(cmd.Context(), cfg, in, search)
		if err != nil {
			return err
		}
		answer, err = search.Answer(seen)
		return err
	})
	return answer, err
}

// lookInQueues returns the sources whose queues could be had.
func lookInQueues(
	ctx context.Context, cfg *config.Config, in report.Input, search *lookup.Search,
) (seen []job.Source, err error) {
	for _, source := range search.Short.Logged.Sources() {
		if !search.MayWait(source) {
			continue
		}
		queue, err := queueOf(ctx, cfg, in, source)
		if err != nil || queue == nil {
			return seen, err
		}
		roster, err := rosterfiles.NewWatcher(cfg)
		if err != nil {
			return nil, err
		}
		sharing := policy.NewSharing(cfg.Priority, roster.Roster(), queue.Overspent)
		ordered := lookup.Queue{Source: source, Queue: queue, Policy: cfg.Policy(), Sharing: sharing}
		if cfg.Priority.Enabled && !cfg.Priority.DryRun {
			ordered.Ranking = lookup.Ranks
		}
		search.LookIn(ordered)
		seen = append(seen, source)
	}
	return seen, nil
}

// queueOf is nil if the logs cannot be read again, or no processor answers.
func queueOf(ctx context.Context, cfg *config.Config, in report.Input, source job.Source) (*policy.Queue, error) {
	switch history := in.History.(type) {
	case report.Files:
		for _, files := range history {
			if files.Source == source && !files.HasStream() {
				return processors.ReadQueue(ctx, processors.SettingsOf(cfg), files)
			}
		}
	case report.RawTopic:
		waiting, cancel := context.WithTimeout(ctx, patienceForExtras)
		defer cancel()
		view, err := queueview.Await(waiting, history.Bus, source, func(wire.Progress) bool { return true })
		if err == nil {
			return &view.Queue, nil
		}
	}
	return nil, ctx.Err()
}

// addFreshComment asks PBS, if this host has the job's server. The log has no comments, and a snapshot's may be old.
func addFreshComment(ctx context.Context, cfg *config.Config, answer *lookup.Job) {
	if answer.Waiting == nil || cfg.PBS.Server == "" || pbs.CheckID(answer.ID, cfg.PBS.Server) != nil {
		return
	}
	client, err := pbs.New(pbs.OptionsOf(cfg))
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patienceForExtras)
	defer cancel()
	listed, err := client.Job(ctx, answer.ID)
	if err == nil && listed.Note != nil && listed.Created == answer.Submitted.Unix() { // a number can come again
		answer.Waiting.SetNote(*listed.Note, time.Now().In(answer.Submitted.Location()))
	}
}
