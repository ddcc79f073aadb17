package processors

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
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

// HasStream reports whether some path can be read only once.
func (f Files) HasStream() bool { return slices.ContainsFunc(f.Paths, logfile.IsStream) }

func (f Files) read(ctx context.Context, log *slog.Logger, take func(*wire.Line)) (logfile.PassedOver, error) {
	return logfile.Read(ctx, log, f.Paths, f.Stdin, f.numbering(take))
}

// numbering gives each line as the raw topic would have it.
func (f Files) numbering(take func(*wire.Line)) func(*wire.Line) error {
	var seq int64
	zone := f.Zone.String()
	return func(line *wire.Line) error {
		line.Source = f.Source
		line.Timezone = zone
		line.Seq = seq
		seq++
		take(line)
		return nil
	}
}

// Convert processes files with no service. Each run comes once, and usage last, as the state at the end.
// What the files lack is noted in short. It is an error if they have no record at all.
func Convert(
	ctx context.Context, log *slog.Logger, settings Settings, files Files,
	out wire.Receiver, short *shortfall.Shortfall,
) error {
	prices, err := tarifffiles.Load(settings.cfg.Tariff())
	if err != nil {
		return err
	}
	options := core.Options{Stream: filesStream, Tariff: func() *tariff.Tariff { return prices }}
	if out.Usage != nil {
		options.Usage = &settings.usage
	}
	state := core.New(options)
	state.Out = noting(short, out)
	settler := wire.NewSettler(out.Job)
	if out.Job != nil {
		state.Out.Job = settler.Add
	}

	passed, readErr := files.read(ctx, log, state.Add)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// What could be read is finished, even if some file could not.
	state.Finish()
	settler.Finish()
	if out.Usage != nil {
		source := state.Log(files.Source)
		for _, usage := range source.Board().Usage() {
			out.Usage(state.Usage(source, usage))
		}
	}
	if readErr != nil {
		return readErr
	}
	if !short.Logged.Has(files.Source) {
		return nothingRead(files, short.Rejected)
	}
	notePassedOver(short, files, passed)
	return nil
}

// ReadQueue returns the usage and the waiting jobs at the end of some files.
func ReadQueue(ctx context.Context, settings Settings, files Files) (*policy.Queue, error) {
	state := core.New(core.Options{Stream: filesStream, Usage: &settings.usage})
	if _, err := files.read(ctx, slog.New(slog.DiscardHandler), state.Add); err != nil {
		return nil, err
	}
	state.Finish()
	board := state.Log(files.Source).Board()
	queue := policy.NewQueue()
	for _, usage := range board.Usage() {
		queue.SetUsage(usage)
	}
	for _, waiting := range board.Pending() {
		queue.Waiting[waiting.ID] = waiting
	}
	return queue, nil
}

func nothingRead(files Files, rejected int64) error {
	cause := "it is empty"
	if rejected > 0 {
		cause = fmt.Sprintf("every line was rejected (%d), so check that this is an accounting log", rejected)
	}
	names := slices.Clone(files.Paths)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = "standard input"
	}
	return fmt.Errorf("no record could be read from %s: %s", strings.Join(names, ", "), cause)
}
