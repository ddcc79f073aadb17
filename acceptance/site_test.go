// Package acceptance_test runs the built command as its users do, on real Kafka and OpenSearch.
package acceptance_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// site is one cluster's settings and files. It has no PBS, and no service until it is given one.
type site struct {
	t                  testing.TB
	dir, logs, cluster string
	variables          map[string]string
}

func newSite(t testing.TB) *site {
	testenv.SkipIfShort(t, "the built command")
	dir := t.TempDir()
	s := &site{t: t, dir: dir, logs: filepath.Join(dir, "accounting"), cluster: testenv.Cluster(t), variables: map[string]string{
		"PBS_CONF_FILE": testenv.Write(t, filepath.Join(dir, "pbs.conf"), ""), "TMPDIR": dir,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}}
	return s.set("logs", s.logs, "cluster", s.cluster, "timezone", "UTC", "state_dir", filepath.Join(dir, "state"))
}

// set takes pairs of a setting and its value.
func (s *site) set(pairs ...string) *site {
	for pair := range slices.Chunk(pairs, 2) {
		s.variables["QSTREAM_"+strings.ToUpper(pair[0])] = pair[1]
	}
	return s
}

func (s *site) get(setting string) string { return s.variables["QSTREAM_"+strings.ToUpper(setting)] }

// with is a copy that differs in some settings.
func (s *site) with(pairs ...string) *site {
	other := *s
	other.variables = maps.Clone(s.variables)
	return other.set(pairs...)
}

// sibling is another cluster on the same services.
func (s *site) sibling() *site {
	other := s.with()
	other.cluster = testenv.Cluster(s.t)
	other.logs = filepath.Join(s.dir, other.cluster)
	return other.set("cluster", other.cluster, "logs", other.logs)
}

func (s *site) onKafka() *site {
	return s.set("brokers", testenv.Kafka(s.t)[0], "topic_prefix", testenv.Prefix(s.t), "kafka_partitions", "1")
}

func (s *site) onServices() *site { return s.onKafka().set("opensearch", testenv.OpenSearch(s.t)) }

func (s *site) file(name, text string) string {
	return testenv.Write(s.t, filepath.Join(s.dir, name), text)
}

func (s *site) writeLog(name, text string) string {
	return testenv.Write(s.t, filepath.Join(s.logs, name), text)
}

func (s *site) appendLog(name, text string) {
	testenv.Must(s.t, os.MkdirAll(s.logs, 0o755))
	file, err := os.OpenFile(filepath.Join(s.logs, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	testenv.Must(s.t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	testenv.Must(s.t, err)
}

func lifecycle(t testing.TB) string {
	return testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
}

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
	p.Stdout, p.Stderr = cmp.Or[io.Writer](cmd.Stdout, &p.stdout), &p.stderr
	testenv.Must(s.t, p.Start())
	go func() {
		_ = p.Wait() // the status is in ProcessState
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		if p.kill(); s.t.Failed() && p.stderr.String() != "" {
			s.t.Logf("%s said:\n%.3000s", p.Args[1:], p.stderr.String())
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
	case <-time.After(scale.patience):
		p.signal(syscall.SIGQUIT) // shows where it hangs
	}
	if <-p.ended; p.ProcessState.ExitCode() != status {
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
	testenv.Eventually(p.t, fmt.Sprintf("%s to say %q", p.Args[1:], text), func() bool { return strings.Contains(p.stderr.String()+p.stdout.String(), text) })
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
