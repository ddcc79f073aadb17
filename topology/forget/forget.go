// Package forget takes files out of a source's history, and brings them back.
// It only appends an amendment to the raw topic, so it destroys nothing.
package forget

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// Options choose the files, and what is done with them. If they choose none, Run lists them all.
type Options struct {
	// Files are ids, names or paths.
	Files []string
	// Server chooses the files whose jobs are that server's, and All every file.
	Server string
	All    bool

	Undo, DryRun bool
}

// Run does what the options say.
func Run(ctx context.Context, bus *kafka.Bus, source job.Source, options Options, stdout io.Writer) error {
	sent, err := processors.ListFiles(ctx, bus, source)
	if err != nil {
		return err
	}
	if len(sent) == 0 {
		return fmt.Errorf("the raw topic has no file of %s; check --cluster, --scheduler and --topic-prefix", source)
	}
	if len(options.Files) == 0 && options.Server == "" && !options.All {
		return list(stdout, sent)
	}
	chosen, err := choose(ctx, sent, options)
	if err != nil {
		return err
	}
	chosen = slices.DeleteFunc(chosen, func(file processors.SentFile) bool { return file.IsForgotten != options.Undo })
	if len(chosen) == 0 {
		fmt.Fprintln(stdout, "That is so already. Nothing was changed.")
		return nil
	}
	if !options.DryRun {
		if err := amend(ctx, bus, source, chosen, options.Undo); err != nil {
			return err
		}
	}
	for i := range chosen {
		chosen[i].IsForgotten = !options.Undo
	}
	if err := list(stdout, chosen); err != nil {
		return err
	}
	fmt.Fprintln(stdout, outcome(source, options))
	return nil
}

func amend(ctx context.Context, bus *kafka.Bus, source job.Source, files []processors.SentFile, undo bool) error {
	ids := make([]job.FileID, len(files))
	for i, file := range files {
		ids[i] = file.ID
	}
	amendment := wire.Amendment{Forget: ids}
	if undo {
		amendment = wire.Amendment{Restore: ids}
	}
	client, err := bus.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	return kafka.Send(ctx, client, bus.RawRecord(amendment.Line(source)))
}

func outcome(source job.Source, options Options) string {
	if options.DryRun {
		return "That is how they would stand. Nothing was changed."
	}
	text := "Usage follows now, and the index after " + wire.Command(source, "replay") + "."
	if !options.Undo {
		text += "\nThe lines stay in the raw topic; the same command with --undo brings them back."
	}
	return text
}

func list(stdout io.Writer, files []processors.SentFile) error {
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tNAME\tSERVER\tSTATE")
	for _, file := range files {
		state := "counts"
		if file.IsForgotten {
			state = "forgotten"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", file.ID, file.Name, file.Server, state)
	}
	return table.Flush()
}
