package main

import (
	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/kafka/watch"
	"github.com/qstream-hpc/qstream/internal/stage"
)

func watchCommand() *cobra.Command {
	var fromStart, once bool
	var user, group string
	cmd := &cobra.Command{
		Use:   "watch events|jobs|usage|rejects",
		Short: "Print a topic as JSON Lines",
		Long: `Print a topic as JSON Lines, without the repeats that a restart leaves in it.

It shows new messages of every cluster until it is interrupted. The flags --cluster and
--scheduler narrow that; the same settings in a file or a variable do not. It creates
nothing, and needs only the right to read the topic.

A group also moves past the messages that a filter hides, so give each filter its own.`,
		Example: `  qstream watch events --brokers kafka1:9092 --user alice
  qstream watch jobs --brokers kafka1:9092 --once --cluster hpc1 | jq .cost
  qstream watch jobs --brokers kafka1:9092 --once --group billing >> new-jobs.jsonl`,
		ValidArgs: []string{string(watch.Events), string(watch.Jobs), string(watch.Usage), string(watch.Rejects)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, args []string) error {
			ctx := cmd.Context()
			o, err := watch.OptionsFrom(ctx, env.Config)
			if err != nil {
				return err
			}
			o.Cluster, o.Scheduler, o.User = cmd.Flag("cluster").Value.String(), cmd.Flag("scheduler").Value.String(), user
			o.FromStart, o.Once, o.Group, o.Log = fromStart, once, group, env.Log
			err = watch.Read(ctx, o, watch.Topic(args[0]), func(message watch.Message) error {
				_, err := env.Stdout.Write(append(message.JSON, '\n'))
				return err
			})
			if ctx.Err() != nil && !once {
				return nil
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&fromStart, "from-start", false, "begin with the oldest message")
	flags.BoolVar(&once, "once", false, "read from the start, and stop at the present end")
	flags.StringVar(&user, "user", "", "show only this `user`'s messages")
	flags.StringVar(&group, "group", "", "resume where the consumer group of this `name` left off, and share the clusters with its other members")
	return cmd
}
