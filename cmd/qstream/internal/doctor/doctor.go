// Package doctor checks an installation, and gives the remedy for each fault. It changes no setting.
package doctor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
)

// checker prints findings as they come, since some checks wait for a network.
type checker struct {
	cfg                *config.Config
	out                io.Writer
	interrupted        func() bool
	failures, warnings int
}

// quiet is for the clients of the services, as the findings say all that they would log.
var quiet = slog.New(slog.DiscardHandler)

// Run checks every part of a configuration, and returns an error if any check fails. A warning is no failure.
func Run(ctx context.Context, cfg *config.Config, out io.Writer) error {
	c := &checker{cfg: cfg, out: out, interrupted: func() bool { return ctx.Err() != nil }}
	c.checkLogs(ctx)
	c.checkTariff(ctx)
	c.checkSharesAndBudgets(ctx)
	c.checkKafka(ctx)
	c.checkOpenSearch(ctx)
	c.checkPBS(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if c.failures > 0 {
		return fmt.Errorf("failed checks: %d, warnings: %d", c.failures, c.warnings)
	}
	return nil
}

func (c *checker) print(verdict, topic, finding, remedy string) {
	if c.interrupted() {
		return // a check that was cut short would blame a server that is well
	}
	const indent = "\n                  "
	fmt.Fprintf(c.out, "%-5s %-11s %s", verdict, topic, strings.ReplaceAll(finding, "\n", indent))
	if remedy != "" {
		fmt.Fprint(c.out, indent, "Remedy: ", remedy)
	}
	fmt.Fprintln(c.out)
}

func (c *checker) ok(topic, format string, args ...any) {
	c.print("ok", topic, fmt.Sprintf(format, args...), "")
}

func (c *checker) skip(topic, why string) { c.print("-", topic, why, "") }

func (c *checker) warn(topic, finding, remedy string) {
	c.warnings++
	c.print("WARN", topic, finding, remedy)
}

// fail takes no remedy where the finding is one of our errors, which carry their own.
func (c *checker) fail(topic, finding, remedy string) {
	c.failures++
	c.print("FAIL", topic, finding, remedy)
}
