package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
)

// abandonAfter is long enough for work that heeds its context to finish a line of output and to kill its children.
const abandonAfter = 500 * time.Millisecond

// abandonable is for a command that has nothing to commit or undo. A signal ends it whatever it is waiting for.
// The stages, replay, setup and prices fetch are not such commands: they end when they have put things in order.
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
