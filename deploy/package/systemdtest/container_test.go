//go:build systemd

package systemdtest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// container is a booted system that lasts as long as its test.
type container struct {
	t *testing.T
	// init is the host's number for its first process.
	init string
}

// boot takes options of systemd-nspawn.
func boot(t *testing.T, options ...string) *container {
	testenv.Tool(t, "systemd-nspawn")
	dir := filepath.Join(t.TempDir(), "qstream-"+testenv.Name(t))
	testenv.Must(t, os.Mkdir(dir, 0o700))
	cmd := exec.Command("unshare", append([]string{"--mount", "./boot.sh", dir}, options...)...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	testenv.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it has ended if the boot failed
		_ = cmd.Wait()                          // its status is that of the signal
	})

	c := &container{t: t}
	testenv.Eventually(t, "systemd to start", func() bool {
		c.init = childOf(childOf(fmt.Sprint(cmd.Process.Pid)))
		name, _ := os.ReadFile("/proc/" + c.init + "/comm")
		return string(name) == "systemd\n"
	})
	c.await("systemctl is-active basic.target")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.sh("journalctl --lines 80 --unit 'qstream*'"))
		}
	})
	return c
}

// childOf is empty if a process has no child, or has ended.
func childOf(pid string) string {
	children, _ := os.ReadFile(filepath.Join("/proc", pid, "task", pid, "children"))
	first, _, _ := strings.Cut(string(children), " ")
	return first
}

// try runs a script as root in the container.
func (c *container) try(script, input string) (string, error) {
	cmd := exec.Command("nsenter", "--target", c.init, "--mount", "--pid", "--uts", "--ipc", "sh", "-ec", script)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// sh returns the output of a script that must succeed.
func (c *container) sh(script string) string {
	c.t.Helper()
	out, err := c.try(script, "")
	testenv.Must(c.t, err)
	return out
}

// await repeats a script until it succeeds.
func (c *container) await(script string) {
	c.t.Helper()
	testenv.Eventually(c.t, script, func() bool {
		_, err := c.try(script, "")
		return err == nil
	})
}

func (c *container) append(path, text string) {
	c.t.Helper()
	_, err := c.try(fmt.Sprintf("mkdir -p %s; cat >>%s", filepath.Dir(path), path), text)
	testenv.Must(c.t, err)
}

// install takes a pattern for the path of a .deb in the repository.
func (c *container) install(pattern string) {
	c.t.Helper()
	found, _ := filepath.Glob(testenv.Root(pattern))
	if len(found) != 1 {
		c.t.Fatalf("%s matches %q; make test-systemd builds it", pattern, found)
	}
	c.append("/tmp/qstream.deb", testenv.Read(c.t, found[0]))
	c.sh("dpkg --force-confold --install /tmp/qstream.deb; rm /tmp/qstream.deb")
}

func (c *container) property(unit, name string) string {
	c.t.Helper()
	return c.sh("systemctl show --value --property " + name + " " + unit)
}

func (c *container) awaitJournal(unit, text string) {
	c.t.Helper()
	c.await(fmt.Sprintf("journalctl --unit %s | grep -F %q", unit, text))
}

// awaitRefusal waits until a unit has exited with status 2, and systemd has given it up.
// A unit that will be restarted is "activating" meanwhile, and never "failed".
func (c *container) awaitRefusal(unit string) {
	c.t.Helper()
	c.await("systemctl is-failed " + unit)
	testenv.Equal(c.t, unit+"'s status", c.property(unit, "ExecMainStatus"), "2")
}

// pids are the processes of some units, all of which must run.
func (c *container) pids(units []string) map[string]string {
	c.t.Helper()
	pids := map[string]string{}
	for _, unit := range units {
		testenv.Equal(c.t, unit, c.property(unit, "SubState"), "running")
		pids[unit] = c.property(unit, "MainPID")
	}
	return pids
}

// crash sends a signal to each unit, and waits until systemd has started them all again.
func (c *container) crash(signal string, units ...string) {
	c.t.Helper()
	before := c.pids(units)
	for _, pid := range before {
		c.sh("kill -s " + signal + " " + pid)
	}
	for unit, pid := range before {
		testenv.Eventually(c.t, unit+" to restart after SIG"+signal, func() bool {
			now := c.property(unit, "MainPID")
			return now != pid && now != "0"
		})
	}
}
