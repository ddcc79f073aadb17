package acceptance_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a command that is killed at the end of the test, if it has not ended by then.
type process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr output
	ended          chan struct{}
}

func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range s.variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (s *site) launch(cmd *exec.Cmd) *process {
	p := &process{Cmd: cmd, t: s.t, ended: make(chan struct{})}
	if p.Stdout == nil {
		p.Stdout = &p.stdout
	}
	p.Stderr = &p.stderr
	testenv.Must(s.t, p.Start())
	go func() {
		_ = p.Wait() // the status is in ProcessState
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		p.kill()
		said := p.stderr.String()
		// A command built with -race goes on after a race, and one that is killed has no status to show it.
		if _, report, found := strings.Cut(said, "WARNING: DATA RACE"); found {
			s.t.Errorf("%s has a data race:%.6000s", p.Args[1:], report)
		}
		if s.t.Failed() && said != "" {
			s.t.Logf("%s said:\n%.3000s", p.Args[1:], said)
		}
	})
	return p
}

func (s *site) start(args ...string) *process {
	return s.launch(s.command(testenv.Binary(s.t), args...))
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal syscall.Signal) { _ = p.Process.Signal(signal) } // it may have ended

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

// expect waits for the process to end with a status, and returns its standard output.
func (p *process) expect(status int) string {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(scale.timeout):
		p.signal(syscall.SIGQUIT) // shows where it hangs
	}
	<-p.ended
	if p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%s: %s, not %d\n%.3000s", p.Args[1:], p.ProcessState, status, p.stdout.String())
	}
	return p.stdout.String()
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.expect(0)
}

func (p *process) awaitSaying(text string) {
	p.t.Helper()
	testenv.Eventually(p.t, fmt.Sprintf("%s to say %q", p.Args[1:], text), func() bool {
		return strings.Contains(p.stderr.String()+p.stdout.String(), text)
	})
}

// run returns the standard output of a command that must succeed.
func (s *site) run(args ...string) string {
	s.t.Helper()
	return s.start(args...).expect(0)
}

// fail returns the standard error of a command that must end with a status.
func (s *site) fail(status int, args ...string) string {
	s.t.Helper()
	p := s.start(args...)
	p.expect(status)
	return p.stderr.String()
}

// get returns the status and the body of a command's HTTP answer, or the error in their place.
func get(address, path string) string {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + "\n" + string(body)
}
