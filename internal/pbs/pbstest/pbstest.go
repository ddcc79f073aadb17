// Package pbstest gives a test a real PBS server that it may wreck.
package pbstest

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const (
	// commandTimeout outlasts the minute for which a command may have to wait for a privileged port.
	commandTimeout = 2 * time.Minute
	deleteTimeout  = 10 * time.Second
)

// PBS is a real server that tests may wreck. It needs the users alice, bob, carol and dave, and 12 CPUs.
type PBS struct {
	config.PBS
	t testing.TB
}

// Disposable fails unless QSTREAM_TEST_PBS_DISPOSABLE names this host's server.
// It deletes all jobs, now and when the test ends. Test packages take turns at the server.
func Disposable(t testing.TB) *PBS {
	t.Helper()
	testenv.SkipIfShort(t, "a PBS server")
	cfg, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	if cfg.PBS.Server == "" || os.Getenv("QSTREAM_TEST_PBS_DISPOSABLE") != cfg.PBS.Server {
		t.Fatalf("these tests delete every job and change the server's settings; "+
			"if the server %q is disposable, set QSTREAM_TEST_PBS_DISPOSABLE to its name", cfg.PBS.Server)
	}
	lock, err := os.Open(cfg.PBS.Home)
	testenv.Must(t, err)
	t.Cleanup(func() { lock.Close() })
	testenv.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	p := &PBS{PBS: cfg.PBS, t: t}
	p.DeleteJobs()
	t.Cleanup(p.DeleteJobs)
	return p
}

// Try runs one of PBS's commands as a user, and returns all that it printed.
func (p *PBS) Try(name, command string, args ...string) (string, error) {
	return p.tryWithin(commandTimeout, name, command, args...)
}

func (p *PBS) tryWithin(timeout time.Duration, name, command string, args ...string) (string, error) {
	account, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	uid, err := strconv.ParseUint(account.Uid, 10, 32)
	if err != nil {
		return "", err
	}
	gid, err := strconv.ParseUint(account.Gid, 10, 32)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(p.Exec, "bin", command), args...)
	cmd.Dir = account.HomeDir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// As is Try for a command that must succeed.
func (p *PBS) As(name, command string, args ...string) string {
	p.t.Helper()
	output, err := p.Try(name, command, args...)
	if err != nil {
		p.t.Fatalf("%s %q as %s: %v\n%s", command, args, name, err, output)
	}
	return output
}

// Run runs a command as root.
func (p *PBS) Run(command string, args ...string) string {
	p.t.Helper()
	return p.As("root", command, args...)
}

// Qmgr runs directives, and returns what the last one printed.
func (p *PBS) Qmgr(directives ...string) (output string) {
	p.t.Helper()
	for _, directive := range directives {
		output = p.Run("qmgr", "-c", directive)
	}
	return output
}

// Submit queues a job that sleeps until it is deleted, and returns its id.
func (p *PBS) Submit(name string, options ...string) string {
	p.t.Helper()
	args := append([]string{"-k", "oe", "-j", "oe"}, options...)
	if !strings.Contains(strings.Join(options, " "), "walltime=") {
		args = append(args, "-l", "walltime=3600")
	}
	return p.As(name, "qsub", append(args, "--", "/bin/sleep", "3600")...)
}

// Select returns the ids that qselect finds, subjobs included if -T is among the options.
func (p *PBS) Select(options ...string) []string {
	p.t.Helper()
	return strings.Fields(p.Run("qselect", options...))
}

// Attribute is a line of a job's qstat -f, such as job_state or Resource_List.ncpus, or "".
func (p *PBS) Attribute(id, name string) string {
	p.t.Helper()
	for line := range strings.Lines(p.Run("qstat", "-f", "-w", id)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), name+" = "); ok {
			return value
		}
	}
	return ""
}

// Await polls until done holds. It is slow on purpose: each PBS command takes a privileged port for a minute.
func (p *PBS) Await(what string, done func() bool) {
	p.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !done() {
		if time.Now().After(deadline) {
			p.t.Fatalf("waited in vain until %s\n%s", what, p.Run("qstat", "-t", "-s"))
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// DeleteJobs empties the server and its history, and leaves scheduling on.
func (p *PBS) DeleteJobs() {
	p.t.Helper()
	p.Qmgr("set server scheduling=false")
	var history []string
	if strings.Contains(p.Qmgr("list server"), "job_history_enable = True") {
		history = []string{"-x"}
	}
	p.Await("all jobs are deleted", func() bool {
		ids := p.Select(history...)
		for some := range slices.Chunk(ids, 500) {
			// If a job ends by itself meanwhile, qdel fails or never returns. The next round deletes the rest.
			_, _ = p.tryWithin(deleteTimeout, "root", "qdel", slices.Concat(history, some)...)
		}
		return len(ids) == 0
	})
	p.Qmgr("set server scheduling=true")
}
