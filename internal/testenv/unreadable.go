package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// Unreadable returns a file that the test's goroutine is not allowed to read.
// Root may read anything, so until the test ends that goroutine opens all files as the user nobody.
func Unreadable(t testing.TB) string {
	t.Helper()
	const nobody = 65534
	path := filepath.Join(t.TempDir(), "unreadable")
	Must(t, os.WriteFile(path, nil, 0))
	if os.Geteuid() == 0 {
		runtime.LockOSThread()
		Must(t, syscall.Setfsuid(nobody))
		t.Cleanup(func() {
			Must(t, syscall.Setfsuid(0))
			runtime.UnlockOSThread()
		})
	}
	return path
}
