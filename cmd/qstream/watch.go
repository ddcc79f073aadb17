package main

import (
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/watch"
)

func watchCommand() *cobra.Command {
	var flags watchFlags
	cmd := &cobra.Command{
		Use:   "watch events|jobs|usage|rejects|budgets",
		Short: "Print a topic as JSON Lines",
		Long: `Print a topic as JSON Lines, without the repeats that a restart leaves in it.

It shows new messages of every cluster until it is interrupted. The flags --cluster and
--scheduler narrow that; the same settings in a file or a variable do not. It creates
nothing, and needs only the right to read the topic.

A group also moves past the messages that a filter hides, so give each filter its own.
A job document with the run_id of an earlier one corrects it, so do not add the two up.`,
		Example: `  qstream watch events --brokers kafka1:9092 --user alice
  qstream watch jobs --brokers kafka1:9092 --once --cluster hpc1 | jq .cost
  qstream watch jobs --brokers kafka1:9092 --once --group billing >> new-jobs.jsonl`,
		ValidArgs: []string{
			string(watch.Events), string(watch.Jobs), string(watch.Usage), string(watch.Rejects), string(watch.Budgets),
		},
		Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, args []string) error {
			return flags.run(cmd, cfg, log, watch.Topic(args[0]))
		}),
	}
	cmd.Flags().BoolVar(&flags.fromStart, "from-start", false, "begin with the oldest message")
	cmd.Flags().BoolVar(&flags.once, "once", false, "read from the start, and stop at the present end")
	cmd.Flags().StringVar(&flags.user, "user", "", "show only this `user`'s messages")
	cmd.Flags().StringVar(&flags.group, "group", "",
		"resume where the consumer group of this `name` left off, and share the clusters with its other members")
	return cmd
}

type watchFlags struct {
	fromStart, once bool
	user, group     string
}

func (f watchFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, topic watch.Topic) error {
	ctx := cmd.Context()
	options, err := watch.OptionsFrom(ctx, cfg)
	if err != nil {
		return err
	}
	// From the flags alone. In a file or a variable these two name this host's own log, and are no filter.
	options.Cluster = cmd.Flag("cluster").Value.String()
	options.Scheduler = cmd.Flag("scheduler").Value.String()
	options.User = f.user
	options.FromStart = f.fromStart
	options.Once = f.once
	options.Group = f.group
	options.Log = log
	err = printTopic(cmd, options, topic)
	if ctx.Err() != nil && !f.once {
		return nil // an interrupt is how an endless watch ends
	}
	return err
}

func printTopic(cmd *cobra.Command, options watch.Options, topic watch.Topic) error {
	printTo := func(out io.Writer) error {
		return watch.Read(cmd.Context(), options, topic, func(message watch.Message) error {
			_, err := out.Write(append(message.JSON, '\n'))
			return err
		})
	}
	if options.Group == "" {
		return abandonOnSignal(cmd.Context(), func() error { return printTo(cmd.OutOrStdout()) })
	}
	// A member has yet to commit what it has printed, and to leave its group. So only the write is abandoned,
	// and its message comes again the next time.
	return printTo(stoppableOutput(cmd))
}
