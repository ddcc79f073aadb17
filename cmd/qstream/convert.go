package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

func convertCommand() *cobra.Command {
	var to string
	var strict bool
	cmd := &cobra.Command{
		Use:   "convert --to events|jobs|usage [PATH...]",
		Short: "Turn log files into JSON Lines, with no service",
		Long: `Turn log files into JSON Lines, with no service.

A PATH is a file (plain, .gz or .bz2), a folder, or - for standard input; the default is
--logs. Usage is the state at the end. Lines that cannot be read are reported on standard
error, and the rest goes on.`,
		Example: `  qstream convert --to jobs --prices examples/prices.csv examples/logs | jq .cost
  zcat 20260824.gz | qstream convert --to events -`,
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, paths []string) error {
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			out := bufio.NewWriterSize(env.Stdout, 64<<10)
			write := func(message []byte) {
				_, _ = out.Write(message) // the writer keeps its first error
				if out.WriteByte('\n') != nil {
					stop()
				}
			}
			var receiver wire.Receiver
			switch to {
			case "events":
				receiver.Event = func(_ job.Source, event []byte) { write(event) }
			case "jobs":
				receiver.Job = func(document wire.Document) { write(document.JSON) }
			case "usage":
				receiver.Usage = func(usage schemas.Usage) {
					message, _ := json.Marshal(usage) // its numbers are finite
					write(message)
				}
			default:
				return config.Invalid("--to must be events, jobs or usage")
			}
			rejects, err := convertFiles(ctx, cmd, env, paths, receiver)
			if err = cmp.Or(out.Flush(), err); err == nil && strict && rejects > 0 {
				return fmt.Errorf("rejected lines: %d", rejects)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "what to write: `events`, jobs or usage")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with status 1 if any line is rejected")
	completeWith(cmd, "to", "events", "jobs", "usage")
	return cmd
}

// convertFiles reports rejects on standard error, and counts them.
func convertFiles(ctx context.Context, cmd *cobra.Command, env stage.Env, paths []string, receiver wire.Receiver) (rejects int, err error) {
	if len(paths) == 0 && env.Config.Logs == "" {
		return 0, config.Invalid("name the log files or their folder, or - for standard input")
	} else if len(paths) == 0 {
		paths = []string{string(env.Config.Logs)}
	}
	debug.SetGCPercent(400) // nearly all that is allocated dies with its line
	receiver.Reject = func(reject schemas.Reject) {
		rejects++
		fmt.Fprintln(cmd.ErrOrStderr(), "rejected:", wire.Describe(reject))
	}
	zone, err := env.Config.Zone()
	if err != nil {
		return 0, err
	}
	files := processors.Files{Paths: paths, Stdin: cmd.InOrStdin(), Source: env.Source(), Zone: zone}
	err = processors.Convert(ctx, env.Log, processors.SettingsOf(env.Config), files, receiver)
	return rejects, err
}
