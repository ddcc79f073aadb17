// Package doctor checks an installation, and gives the remedy for each fault. It changes no setting.
package doctor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/qstream-hpc/qstream/internal/stage"
)

// exam prints findings as they come, since some checks wait for a network.
type exam struct {
	env                stage.Env
	out                io.Writer
	failures, warnings int
}

// Run returns an error if any check fails. A warning is no failure.
func Run(ctx context.Context, env stage.Env) error {
	env.Log = slog.New(slog.DiscardHandler) // the findings say it all
	e := &exam{env: env, out: env.Stdout}
	e.checkLogs(ctx)
	e.checkPrices()
	e.checkKafka(ctx)
	e.checkOpenSearch(ctx)
	e.checkPBS(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if e.failures > 0 {
		return fmt.Errorf("failed checks: %d, warnings: %d", e.failures, e.warnings)
	}
	return nil
}

func (e *exam) print(verdict, topic, finding, remedy string) {
	const indent = "\n                  "
	fmt.Fprintf(e.out, "%-5s %-11s %s", verdict, topic, strings.ReplaceAll(finding, "\n", indent))
	if remedy != "" {
		fmt.Fprint(e.out, indent, "Remedy: ", remedy)
	}
	fmt.Fprintln(e.out)
}

func (e *exam) ok(topic, format string, args ...any) {
	e.print("ok", topic, fmt.Sprintf(format, args...), "")
}

func (e *exam) skip(topic, why string) { e.print("-", topic, why, "") }

func (e *exam) warn(topic, finding, remedy string) {
	e.warnings++
	e.print("WARN", topic, finding, remedy)
}

// fail takes no remedy where the finding is one of our errors, which carry their own.
func (e *exam) fail(topic, finding, remedy string) {
	e.failures++
	e.print("FAIL", topic, finding, remedy)
}
