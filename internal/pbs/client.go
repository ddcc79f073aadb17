// Package pbs runs PBS's commands without harming the server: never through a
// shell, always with a timeout, and within a budget of connections.
package pbs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
)

const (
	callTimeout = 30 * time.Second
	// A listing of 100,000 jobs takes half a minute on a good day.
	streamTimeout = 10 * time.Minute
	// A killed command may have left a child that holds its pipes.
	pipeGrace = time.Second
	// Enough of a command's complaints to explain a failure.
	stderrLimit = 4 << 10
)

// ErrNotInstalled means that this host has no PBS commands.
var ErrNotInstalled = errors.New("PBS is not installed here")

// errTimeout means that a call was given up. The server may still have carried it out.
var errTimeout = errors.New("the PBS server did not answer in time")

// exitError is a command's failure. Its status is the low byte of PBS's error number, or an errno.
// A session gives the whole number.
type exitError struct {
	Command string
	Status  int
	Stderr  string
}

func (e *exitError) Error() string {
	complaints := strings.ReplaceAll(e.Stderr, "\n", "; ")
	return fmt.Sprintf("%s failed with status %d: %s", e.Command, e.Status, complaints)
}

// Client runs the commands of one PBS installation. It is safe for concurrent use.
//
// Each call is charged to the budget as one connection. PBS's commands connect
// once for each job id that they are given, so give them one at a time.
type Client struct {
	bin    string
	budget *budget
}

// Options say where PBS is, and how many connections to it may be made.
type Options struct {
	// Exec is PBS_EXEC.
	Exec string
	// StateDir holds the budget that a host's processes share. Without it the client has its own.
	StateDir       string
	CallsPerMinute int
}

// OptionsOf picks a client's options from the configuration.
func OptionsOf(cfg *config.Config) Options {
	return Options{Exec: cfg.PBS.Exec, StateDir: string(cfg.StateDir), CallsPerMinute: cfg.Priority.CallsPerMinute}
}

// New fails with ErrNotInstalled on a host without PBS. It does not contact the server.
func New(options Options) (*Client, error) {
	if options.Exec == "" {
		return nil, config.Invalid("%w: /etc/pbs.conf (or PBS_CONF_FILE) names no PBS_EXEC", ErrNotInstalled)
	}
	bin := filepath.Join(options.Exec, "bin")
	if _, err := os.Stat(bin); err != nil {
		return nil, config.Invalid("%w: PBS_EXEC is %s, but %w", ErrNotInstalled, options.Exec, err)
	}
	return &Client{bin: bin, budget: newBudget(options)}, nil
}

// Run waits for its turn in the budget, runs a command and returns its standard output, also when it fails.
func (c *Client) Run(ctx context.Context, command string, args ...string) ([]byte, error) {
	return c.RunWith(ctx, "", command, args...)
}

// RunWith is Run with standard input.
func (c *Client) RunWith(ctx context.Context, input, command string, args ...string) ([]byte, error) {
	var output bytes.Buffer
	err := c.call(ctx, callTimeout, input, &output, command, args)
	return output.Bytes(), err
}

// Stream hands a command's output to read as it comes. Trust what was read only if Stream
// returns nil: qstat prints a valid, empty listing when the server is down.
func (c *Client) Stream(ctx context.Context, read func(io.Reader) error, command string, args ...string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	output, pipe := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- c.call(ctx, streamTimeout, "", pipe, command, args)
		_ = pipe.Close() // it cannot fail
	}()

	readErr := read(output)
	if readErr != nil {
		stop()
	}
	_, _ = io.Copy(io.Discard, output) // so that the command can end; neither side can fail
	err := <-ended
	wasStoppedByReader := readErr != nil && errors.Is(err, context.Canceled)
	// The command's own failure explains cut output better than the reader can.
	if err != nil && !wasStoppedByReader {
		return err
	}
	return readErr
}

func (c *Client) call(
	ctx context.Context, timeout time.Duration, input string, output io.Writer, command string, args []string,
) error {
	if err := c.budget.take(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()

	var stderr tail
	cmd := c.command(ctx, command, args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = output
	cmd.Stderr = &stderr
	err := cmd.Run()

	var exit *exec.ExitError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", command, context.Cause(ctx))
	case errors.As(err, &exit) && exit.Exited():
		return &exitError{Command: command, Status: exit.ExitCode(), Stderr: stderr.String()}
	}
	return fmt.Errorf("running %s: %w", command, err)
}

func (c *Client) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, name), args...)
	// Our own variables may hold passwords.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "QSTREAM_") })
	// qstat prints times in the zone of its caller.
	cmd.Env = append(cmd.Env, "TZ=UTC")
	// In a group of its own, the command can be ended together with pbs_iff, which it starts.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace
	return cmd
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-stderrLimit):]
	return len(p), nil
}

func (t *tail) String() string { return strings.TrimSpace(string(t.text)) }
