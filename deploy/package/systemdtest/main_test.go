//go:build systemd

// Package systemdtest_test installs the .deb in a container, and runs its units under systemd with real Kafka and
// OpenSearch. PBS is a stand-in, but for pbs_test.go. "make test-systemd" builds the packages and runs this.
package systemdtest_test

import (
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const (
	isolated = "TESTENV_OWN_NETWORK"
	realPBS  = "QSTREAM_TEST_PBS_DISPOSABLE"
)

// TestMain moves the tests into a network that has only loopback. The containers and the services share it,
// so the units' fixed ports are free, and the tests run one at a time. A real PBS could not be reached from
// there, so with one they stay in the network of its disposable host.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "pbs_iff":
		takePrivilegedPort()
	case os.Getenv(isolated) == "" && os.Getenv(realPBS) == "":
		log.Fatal(restartInOwnNetwork())
	default:
		m.Run()
	}
}

// restartInOwnNetwork returns only if it fails.
func restartInOwnNetwork() error {
	if os.Geteuid() != 0 {
		return errors.New("these tests make namespaces, so run them as root")
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	args := append([]string{unshare, "--net", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh"}, os.Args...)
	return syscall.Exec(unshare, args, append(os.Environ(), isolated+"=true"))
}

// takePrivilegedPort is what a setuid copy of this program does as the stand-in for pbs_iff.
// It needs the same rights as the real one.
func takePrivilegedPort() {
	_, err := net.Listen("tcp", "127.0.0.1:1023")
	if err != nil && !errors.Is(err, syscall.EADDRINUSE) { // another call may have it
		log.Fatal("pbs_iff: ", err)
	}
}
