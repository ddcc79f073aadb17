package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/stage"
)

func rootCommand() *cobra.Command {
	root := parentCommand("qstream", "Stream PBS accounting logs to priced jobs in OpenSearch, and fair priorities back to PBS")
	root.Long = root.Short + `.

Settings come from flags, then QSTREAM_* variables, then the file that --config names.
Exit status: 0 done, 1 failed, 2 wrong usage or configuration.`
	root.Example = `  qstream demo
  qstream report --by user /var/spool/pbs/server_priv/accounting
  qstream run --brokers kafka1:9092 --opensearch https://search:9200 --prices prices.csv`
	root.SilenceErrors = true
	root.Version = buildVersion()

	flags := root.PersistentFlags()
	flags.String("config", "", "read settings from this YAML `file`")
	stringSetting(flags, "logs", "logs", "the accounting folder, or one file: a `path` (default: from /etc/pbs.conf)")
	stringSetting(flags, "cluster", "cluster", "the cluster's `name` (default: EDH_CLUSTER_ID, else PBS_SERVER, else default)")
	stringSetting(flags, "scheduler", "scheduler", "the scheduler's `name` (default openpbs-default)")
	stringSetting(flags, "timezone", "timezone", "the log's time `zone`, such as Europe/Zurich (default: the server's)")
	stringSetting(flags, "brokers", "brokers", "Kafka's brokers, as `host:port,...`")
	stringSetting(flags, "topic-prefix", "topic_prefix", "the `prefix` of topics and groups (default qstream)")
	stringSetting(flags, "opensearch", "opensearch.url", "OpenSearch's `URL`; without one nothing is indexed")
	stringSetting(flags, "prices", "prices", "the price book, a CSV `file`")
	stringSetting(flags, "listen", "listen", "serve metrics, health and (for run, serve and demo) the page at this `host:port`")
	stringSetting(flags, "log-level", "log_level", "debug, info, warn or error: the least `level` to log (default info)")

	cobra.EnableCommandSorting = false
	root.AddCommand(
		demoCommand(), runCommand(), reportCommand(), convertCommand(), watchCommand(),
		setupCommand(), doctorCommand(), pricesCommand(), replayCommand(), topologyCommand(),
		produceCommand(), processCommand(), sinkCommand(), serveCommand(), versionCommand(), passGateCommand(),
	)
	return root
}

// parentCommand only holds other commands.
func parentCommand(use, short string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return config.Invalid("%s needs a command\n\n%s", cmd.CommandPath(), cmd.UsageString())
	}}
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// settingKey is the annotation that ties a flag to the setting it overrides.
const settingKey = "setting"

func stringSetting(flags *pflag.FlagSet, name, key, usage string) {
	flags.String(name, "", usage)
	flags.Lookup(name).Annotations = map[string][]string{settingKey: {key}}
}

func boolSetting(flags *pflag.FlagSet, name, key, usage string) {
	flags.Bool(name, false, usage)
	flags.Lookup(name).Annotations = map[string][]string{settingKey: {key}}
}

// action is the work of a command.
type action func(cmd *cobra.Command, env stage.Env, args []string) error

// withSettings makes an action into a RunE that loads the configuration first.
func withSettings(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true
		var given []config.Flag
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			for _, key := range flag.Annotations[settingKey] {
				given = append(given, config.Flag{Name: flag.Name, Key: key, Value: flag.Value.String()})
			}
		})
		cfg, err := config.Load(cmd.Flag("config").Value.String(), given...)
		if err != nil {
			return err
		}
		var level slog.Level
		if err := level.UnmarshalText([]byte(cfg.LogLevel)); err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
		return act(cmd, stage.NewEnv(cfg, log, cmd.OutOrStdout()), args)
	}
}

// withKafka gives an action a bus.
func withKafka(connect func(context.Context, stage.Env) (stage.Env, error), act action) action {
	return func(cmd *cobra.Command, env stage.Env, args []string) error {
		env, err := connect(cmd.Context(), env)
		if err != nil {
			return err
		}
		defer env.Bus.Close()
		return act(cmd, env, args)
	}
}
