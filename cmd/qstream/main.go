// Command qstream streams PBS accounting logs through Kafka to priced job
// documents in OpenSearch, and writes priorities back to PBS.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal kills
		time.Sleep(stopTimeout)
		os.Exit(1) // without a word, since standard error may be what is stuck
	})
	root := rootCommand()
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "qstream:", err)
	// Usage is silenced once cobra has accepted the command line, so until then the fault is in that line.
	if !cmd.SilenceUsage {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		os.Exit(2)
	}
	if errors.Is(err, config.ErrInvalid) {
		os.Exit(2)
	}
	os.Exit(1)
}
