package main

import (
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qstream-hpc/qstream/internal/config"
)

func rootCommand() *cobra.Command {
	const short = "Stream PBS accounting logs to priced jobs in OpenSearch, and fair priorities back to PBS"
	root := parentCommand("qstream", short)
	root.Long = short + `.

Settings come from flags, then QSTREAM_* variables, then the file that --config names.
Exit status: 0 done, 1 failed, 2 wrong usage or configuration.`
	root.Example = `  qstream demo
  qstream report --by user /var/spool/pbs/server_priv/accounting
  qstream run --brokers kafka1:9092 --opensearch https://search:9200 --prices prices.csv`
	root.SilenceErrors = true
	root.Version = buildVersion()
	globalFlags(root.PersistentFlags())

	cobra.EnableCommandSorting = false
	root.AddCommand(
		demoCommand(), runCommand(), jobCommand(), reportCommand(), statementCommand(), budgetCommand(),
		convertCommand(), watchCommand(),
		setupCommand(), doctorCommand(), pricesCommand(), replayCommand(), verifyCommand(), forgetCommand(),
		topologyCommand(), produceCommand(), processCommand(), sinkCommand(), serveCommand(),
		versionCommand(), passGateCommand(),
	)
	return root
}

func globalFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "read settings from this YAML `file`")
	for _, flag := range []struct{ name, key, usage string }{
		{"logs", "logs", "the accounting folder, or one file: a `path` (default: from /etc/pbs.conf)"},
		{"cluster", "cluster", "the cluster's `name` (default: EDH_CLUSTER_ID, else PBS_SERVER, else default)"},
		{"scheduler", "scheduler", "the scheduler's `name` (default openpbs-default)"},
		{"timezone", "timezone", "the log's time `zone`, such as Europe/Zurich (default: the server's)"},
		{"brokers", "brokers", "Kafka's brokers, as `host:port,...`"},
		{"topic-prefix", "topic_prefix", "the `prefix` of topics and groups (default qstream)"},
		{"opensearch", "opensearch.url", "OpenSearch's `URL`; without one nothing is indexed"},
		{"prices", "prices", "the price book, a CSV `file`"},
		{"listen", "listen", "serve metrics, health and (for run, serve and demo) the page at this `host:port`"},
		{"log-level", "log_level", "debug, info, warn or error: the least `level` to log (default info)"},
	} {
		stringSetting(flags, flag.name, flag.key, flag.usage)
	}
}

// parentCommand only holds other commands.
func parentCommand(use, short string) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return config.Invalid("%s needs a command\n\n%s", cmd.CommandPath(), cmd.UsageString())
		},
	}
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails only for an unknown flag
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
type action func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, args []string) error

// withSettings makes an action into a RunE that loads the configuration first.
func withSettings(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true
		cfg, err := config.Load(cmd.Flag("config").Value.String(), givenSettings(cmd.Flags())...)
		if err != nil {
			return err
		}
		var level slog.Level
		if err := level.UnmarshalText([]byte(cfg.LogLevel)); err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
		return act(cmd, cfg, log, args)
	}
}

// givenSettings are the settings that the command line overrides.
func givenSettings(flags *pflag.FlagSet) []config.Flag {
	var given []config.Flag
	flags.Visit(func(flag *pflag.Flag) {
		for _, key := range flag.Annotations[settingKey] {
			given = append(given, config.Flag{Name: flag.Name, Key: key, Value: flag.Value.String()})
		}
	})
	return given
}
