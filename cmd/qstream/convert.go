package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

type convertFlags struct {
	to     string
	strict bool
}

func convertCommand() *cobra.Command {
	var f convertFlags
	cmd := &cobra.Command{
		Use:   "convert --to events|jobs|usage [PATH...]",
		Short: "Turn log files into JSON Lines, with no service",
		Long: `Turn log files into JSON Lines, with no service.

A PATH is a file (plain, .gz, .bz2, .xz or .zst), a folder with its subfolders of years and
months, or - for standard input; the default is --logs. For several clusters, give CLUSTER=PATH
for each. Usage is the state at the end.

Lines that cannot be read are reported on standard error, and the rest goes on. A last line
there says what the output may lack: skipped files, rejected lines, days without a log, and
for jobs the unpriced runs.`,
		Example: `  qstream convert --to jobs --prices examples/prices.csv examples/logs | jq .cost
  zcat 20260824.gz | qstream convert --to events -`,
		RunE: withSettings(abandonable(f.run)),
	}
	cmd.Flags().StringVar(&f.to, "to", "", "what to write: `events`, jobs or usage")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "exit with status 1 if the output may be short")
	completeWith(cmd, "to", "events", "jobs", "usage")
	return cmd
}

func (f *convertFlags) run(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, paths []string) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	out := bulkOutput(cmd.OutOrStdout())
	var short shortfall.Shortfall
	receiver, err := f.receiver(&short, func(message []byte) {
		_, _ = out.Write(message) // the writer keeps its first error, and Flush returns it
		if err := out.WriteByte('\n'); err != nil {
			stop()
		}
	})
	if err != nil {
		return err
	}
	receiver.Reject = rejectPrinter(cmd)
	clusters, err := filesOf(cmd, cfg, paths)
	if err != nil {
		return err
	}
	convertErr := convertFiles(ctx, cfg, log, clusters, receiver, &short)
	// A failure to write comes first, since it is why the conversion was stopped.
	if err := out.Flush(); err != nil {
		return err
	}
	if convertErr != nil {
		return convertErr
	}
	lacking := short.Err()
	if f.strict {
		return lacking
	}
	if lacking != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "The output may be short: %v.\n", lacking)
	}
	return nil
}

// bulkOutput buffers much output. A pipe of the default size would stop the writer
// for each 64 kB, which takes a fifth of a conversion's time, so a pipe is widened.
func bulkOutput(out io.Writer) *bufio.Writer {
	const bufferBytes, pipeBytes = 256 << 10, 1 << 20
	if file, ok := out.(*os.File); ok {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, pipeBytes) // fails, harmlessly, for what is no pipe
	}
	return bufio.NewWriterSize(out, bufferBytes)
}

// receiver passes the messages that --to asks for to write. Only jobs have a cost, and so can lack one.
func (f *convertFlags) receiver(short *shortfall.Shortfall, write func(message []byte)) (wire.Receiver, error) {
	switch f.to {
	case "events":
		return wire.Receiver{Event: func(_ job.Source, event []byte) { write(event) }}, nil
	case "jobs":
		return wire.Receiver{Job: func(document wire.Document) {
			if document.Unpriced {
				short.Unpriced++
			}
			write(document.JSON)
		}}, nil
	case "usage":
		return wire.Receiver{Usage: func(usage schemas.Usage) {
			message, _ := json.Marshal(usage) // its numbers are finite
			write(message)
		}}, nil
	}
	return wire.Receiver{}, config.Invalid("--to must be events, jobs or usage")
}

// convertFiles processes one cluster after the other.
func convertFiles(
	ctx context.Context, cfg *config.Config, log *slog.Logger, clusters []processors.Files,
	receiver wire.Receiver, short *shortfall.Shortfall,
) error {
	debug.SetGCPercent(400) // nearly all that is allocated dies with its line
	for _, files := range clusters {
		if err := processors.Convert(ctx, log, processors.SettingsOf(cfg), files, receiver, short); err != nil {
			return err
		}
	}
	return nil
}
