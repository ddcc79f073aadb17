package main

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
)

// stopTimeout is longer than any command needs to put things in order. One that is still there is
// stuck, as on a hung mount, and may be ended as by a kill, which every command is made to survive.
const stopTimeout = 15 * time.Second

// abandonAfter is long enough for work that heeds its context to finish a line of output and to kill its children.
const abandonAfter = 500 * time.Millisecond

// abandonable is for a command that has nothing to commit or undo. A signal ends it whatever it is waiting for.
// The stages, replay, setup and prices fetch are not such commands: they end when they have put things in order,
// and print through stoppableOutput.
func abandonable(act action) action {
	return func(cmd *cobra.Command, cfg *config.Config, log *slog.Logger, args []string) error {
		return abandonOnSignal(cmd.Context(), func() error { return act(cmd, cfg, log, args) })
	}
}

// abandonOnSignal returns when work does, or a moment after ctx has ended.
//
// It is for work that cannot always look at ctx: a sort, or a write to a pipe that nobody reads.
// Abandoned work goes on until the process exits.
func abandonOnSignal(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(abandonAfter):
		return ctx.Err()
	}
}

// stoppableOutput is a command's standard output, in which a reader that has stalled cannot keep it from stopping.
func stoppableOutput(cmd *cobra.Command) io.Writer {
	return &stoppableWriter{ctx: cmd.Context(), out: cmd.OutOrStdout()}
}

type stoppableWriter struct {
	ctx context.Context
	out io.Writer
	// stalled is set once a write has been abandoned. Later ones fail at once.
	stalled atomic.Bool
}

func (w *stoppableWriter) Write(p []byte) (int, error) {
	if w.stalled.Load() {
		return 0, w.ctx.Err()
	}
	text := bytes.Clone(p) // an abandoned write outlives this call
	err := abandonOnSignal(w.ctx, func() error {
		_, err := w.out.Write(text)
		return err
	})
	if err != nil {
		w.stalled.Store(w.ctx.Err() != nil)
		return 0, err
	}
	return len(p), nil
}
