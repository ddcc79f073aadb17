package pbs

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
)

// Without root, pbs_tclsh takes five seconds to start.
const sessionTimeout = 15 * time.Second

//go:embed session.tcl
var sessionScript string

// Session is one lasting connection to the server, through the pbs_tclsh that PBS ships.
// It is opened at the first request, and again after it is lost or stuck. It belongs to one goroutine.
type Session struct {
	client  *Client
	timeout time.Duration

	shell     *exec.Cmd
	kill      context.CancelFunc
	requests  io.Writer
	answers   *bufio.Scanner
	stderr    tail
	connected bool
}

// NewSession starts nothing yet.
func (c *Client) NewSession() (*Session, error) {
	if _, err := os.Stat(filepath.Join(c.bin, "pbs_tclsh")); err != nil {
		return nil, config.Invalid("the gate and priority.writer tclsh need PBS's pbs_tclsh: %w", err)
	}
	return &Session{client: c, timeout: sessionTimeout}, nil
}

// Alter is qalter without a new connection.
func (s *Session) Alter(ctx context.Context, id string, settings []Setting) error {
	words := []string{"alter", id}
	for _, setting := range settings {
		words = append(words, setting.Resource, strconv.Itoa(setting.Value))
	}
	return s.request(ctx, words...)
}

// Close ends the connection, if there is one.
func (s *Session) Close() {
	if s.shell != nil {
		s.kill()
		_ = s.shell.Wait() // it was killed
		s.shell = nil
		s.connected = false
	}
}

func (s *Session) request(ctx context.Context, words ...string) error {
	if strings.ContainsAny(strings.Join(words, ""), " \r\n") {
		return fmt.Errorf("%q cannot be sent to pbs_tclsh", words)
	}
	// The server drops a connection when it restarts, and after 15 idle minutes.
	if s.connected {
		err := s.exchange(ctx, words...)
		if ResultOf(err) != Unreachable || errors.Is(err, errTimeout) {
			return err
		}
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	return s.exchange(ctx, words...)
}

func (s *Session) connect(ctx context.Context) error {
	s.connected = false
	if err := s.client.budget.take(ctx); err != nil {
		return err
	}
	if s.shell == nil {
		if err := s.start(); err != nil {
			return fmt.Errorf("running pbs_tclsh: %w", err)
		}
	}
	if err := s.exchange(ctx, "connect"); err != nil {
		// It is not wrapped, or ResultOf would take its status for one about a job.
		return fmt.Errorf("cannot connect to the PBS server: %s", err.Error())
	}
	s.connected = true
	return nil
}

func (s *Session) start() (err error) {
	life, kill := context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			kill()
		}
	}()
	shell := s.client.command(life, "pbs_tclsh")
	s.stderr = tail{}
	shell.Stderr = &s.stderr
	requests, err := shell.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := shell.StdoutPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	s.shell = shell
	s.kill = kill
	s.requests = requests
	s.answers = bufio.NewScanner(answers)
	_, _ = io.WriteString(requests, sessionScript) // a failure shows in the first exchange
	return nil
}

func (s *Session) exchange(ctx context.Context, words ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, errTimeout)
	defer cancel()
	// Only the shell's death ends a read of its answer.
	cancelKill := context.AfterFunc(ctx, s.kill)
	defer cancelKill()

	_, _ = io.WriteString(s.requests, strings.Join(words, " ")+"\n") // a failure shows as a missing answer
	for s.answers.Scan() {
		answer, isOurs := strings.CutPrefix(s.answers.Text(), "qstream ")
		number := strings.TrimSpace(answer)
		code, err := strconv.Atoi(number)
		if !isOurs || err != nil {
			continue // the shell's own output
		}
		if code == 0 {
			return nil
		}
		return &exitError{Command: "pbs_tclsh " + words[0], Status: code, Stderr: "PBS error " + number}
	}
	s.Close()
	if ctx.Err() != nil {
		return fmt.Errorf("pbs_tclsh: %w", context.Cause(ctx))
	}
	complaints := s.stderr.String()
	lastLine := complaints[strings.LastIndexByte(complaints, '\n')+1:]
	return fmt.Errorf("pbs_tclsh ended: %s", lastLine)
}
