package processors

import (
	"context"
	"io"

	"github.com/qstream-hpc/qstream/internal/logfile"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// filesStream stands in for the raw topic's id. Seq then counts the lines.
const filesStream = "files"

// Convert processes files, folders and "-" with no service. Usage comes last, as the state at the end.
func Convert(ctx context.Context, env stage.Env, paths []string, stdin io.Reader, out wire.Receiver) error {
	zone, err := env.Config.Zone()
	if err != nil {
		return err
	}
	builder, err := document.NewBuilder(env.Config)
	if err != nil {
		return err
	}
	state := core.New(env.Config, builder, filesStream, out.Usage != nil)
	state.Out = out
	source, seq := env.Source(), int64(0)
	err = logfile.Read(ctx, env.Log, paths, stdin, func(line *wire.Line) error {
		line.Source, line.Timezone, line.Seq = source, zone.String(), seq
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
