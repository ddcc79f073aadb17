package processors

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// filesStream stands in for the raw topic's id. Seq then counts the lines.
const filesStream = "files"

// Files are the logs of one source.
type Files struct {
	// Paths name files and folders, or with "-" Stdin.
	Paths  []string
	Stdin  io.Reader
	Source job.Source
	Zone   *time.Location
}

// Convert processes files with no service. Usage comes last, as the state at the end.
func Convert(ctx context.Context, logger *slog.Logger, settings Settings, files Files, out wire.Receiver) error {
	builder, err := document.NewBuilder(settings.cfg)
	if err != nil {
		return err
	}
	state := core.New(settings.cfg, builder, filesStream, out.Usage != nil)
	state.Out = out
	source, seq := files.Source, int64(0)
	err = logfile.Read(ctx, logger, files.Paths, files.Stdin, func(line *wire.Line) error {
		line.Source, line.Timezone, line.Seq = source, files.Zone.String(), seq
		state.Add(line)
		seq++
		return nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	state.Finish()
	if out.Usage != nil {
		log := state.Log(source)
		for _, usage := range log.Board().Usage() {
			out.Usage(state.Usage(log, usage))
		}
	}
	return err
}
