package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
)

// Binary returns the path of the qstream command: TESTENV_BINARY, which "make test" sets, or else a build of this tree.
// The variables of this package do not begin with QSTREAM_, because the command reads those as settings.
func Binary(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "the built command")
	if path := os.Getenv("TESTENV_BINARY"); path != "" {
		return path
	}
	path, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Test packages take turns at one path. The first links; "go build" finds the file current for the others.
var buildOnce = sync.OnceValues(func() (string, error) {
	if err := os.MkdirAll(Root("bin", "test"), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(Root("bin", "test", "lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	path := Root("bin", "test", "qstream")
	build := exec.Command("go", "build", "-o", path, "./cmd/qstream")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build qstream: %w\n%s", err, out)
	}
	return path, nil
})
