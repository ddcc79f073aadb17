package deploy_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// These tests pin how a crash ends with the units' settings: by a signal, which systemd restarts, and not with
// status 2, which it does not. "make test-systemd" sees the restart itself.

// asService is a command with the variables and the limit on core dumps that the units give it.
func asService(t *testing.T, args ...string) *exec.Cmd {
	common := testenv.Read(t, "systemd/qstream-.service.d/10-common.conf")
	testenv.Contains(t, common, "\nLimitCORE=0\n", "\nCoredumpFilter=0\n")
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -c 0; exec "$@"`, "sh"}, args...)...)
	for _, match := range regexp.MustCompile(`(?m)^Environment=(.*)$`).FindAllStringSubmatch(common, -1) {
		cmd.Env = append(cmd.Env, match[1])
	}
	cmd.Env = append(cmd.Env, "QSTREAM_CONFIG=qstream.yaml", "PBS_CONF_FILE="+os.DevNull, "TMPDIR="+t.TempDir())
	return cmd
}

func expectAbort(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGABRT {
		t.Errorf("it ended with %s, not by SIGABRT", cmd.ProcessState)
	}
}

func TestAServiceAbortsAtAFatalSignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGSEGV} {
		cmd := asService(t, testenv.Binary(t), "run", "--logs", t.TempDir(), "--listen", testenv.FreeAddress(t))
		stderr, err := os.CreateTemp(t.TempDir(), "stderr")
		testenv.Must(t, err)
		defer stderr.Close()
		cmd.Stderr = stderr
		testenv.Must(t, cmd.Start())
		testenv.Eventually(t, "its first message", func() bool { return testenv.Read(t, stderr.Name()) != "" })

		testenv.Must(t, cmd.Process.Signal(signal))
		_ = cmd.Wait() // the status is in ProcessState
		expectAbort(t, cmd)
		testenv.Contains(t, testenv.Read(t, stderr.Name()), "main.main()")
	}
}

// No input is known to make qstream panic, so the test's own program does it.
func TestAServiceAbortsAtAPanicOrAFatalError(t *testing.T) {
	crashes := map[string]func(){
		"panic":       func() { panic("on purpose") },
		"fatal error": func() { new(sync.Mutex).Unlock() },
	}
	if crash, isChild := crashes[os.Getenv("TESTENV_CRASH")]; isChild {
		crash()
	}
	for kind := range crashes {
		cmd := asService(t, os.Args[0], "-test.run", t.Name())
		cmd.Env = append(cmd.Env, "TESTENV_CRASH="+kind)
		said, _ := cmd.CombinedOutput() // the status is in ProcessState
		expectAbort(t, cmd)
		testenv.Contains(t, string(said), kind+": ")
	}
}

func TestAServiceWithAWrongConfigurationStillExitsWith2(t *testing.T) {
	cmd := asService(t, testenv.Binary(t), "run")
	cmd.Env = append(cmd.Env, "QSTREAM_LOG_LEVEL=loud")
	said, _ := cmd.CombinedOutput() // the status is in ProcessState
	testenv.Equal(t, strings.TrimSpace(string(said)), cmd.ProcessState.ExitCode(), 2)
}
