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
func Convert(ctx context.Context, log *slog.Logger, settings Settings, files Files, out wire.Receiver) error {
	prices, err := loadPrices(settings)
	if err != nil {
		return err
	}
	options := core.Options{Stream: filesStream, Tariff: prices.tariff}
	if out.Usage != nil {
		options.Usage = &settings.usage
	}
	state := core.New(options)
	state.Out = out

	var seq int64
	_, readErr := logfile.Read(ctx, log, files.Paths, files.Stdin, func(line *wire.Line) error {
		line.Source = files.Source
		line.Timezone = files.Zone.String()
		line.Seq = seq
		seq++
		state.Add(line)
		return nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// What could be read is finished, even if some file could not.
	state.Finish()
	if out.Usage != nil {
		source := state.Log(files.Source)
		for _, usage := range source.Board().Usage() {
			out.Usage(state.Usage(source, usage))
		}
	}
	return readErr
}
