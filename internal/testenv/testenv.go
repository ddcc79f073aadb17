// Package testenv gives tests the real services, programs and recordings that they need.
//
// What is absent skips the test and says why, except with CI=true, where it fails the test.
// With -short, a test that asks for a service, a program or the built command is skipped whether or not that is
// present, so that the short tests need only Go and are the same on every machine.
// The services are shared between test processes, so each test works under names of its own.
package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// timeout is long because it is spent only by a test that fails, or on a very busy machine.
const timeout = 90 * time.Second

// Name returns a name that no other test has, valid in topics, clusters and indices.
// All names have the same length, so none contains another.
func Name(t testing.TB) string {
	t.Helper()
	return "t" + strings.ToLower(rand.Text()[:12])
}

// Root returns the path of a file of the repository.
func Root(parts ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, parts...)...)
}

// Testdata returns the path of a file in the repository's testdata folder.
func Testdata(parts ...string) string {
	return Root("testdata", filepath.Join(parts...))
}

// Tool returns the path of a program on the PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	SkipIfShort(t, name)
	path, err := exec.LookPath(name)
	if err != nil {
		absent(t, "%s is not on the PATH", name)
	}
	return path
}

// Eventually waits until done returns true. If it never does, the test fails with what it waited for.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	pause := 5 * time.Millisecond
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for: %s", timeout, what)
		}
		time.Sleep(pause)
		pause = min(2*pause, 200*time.Millisecond)
	}
}

// SkipIfShort skips the test under -short, and says what it needs. Kafka, Tool, Binary and the like call it.
func SkipIfShort(t testing.TB, needs string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("needs %s, which -short leaves out", needs)
	}
}

// absent skips the test for want of something, or fails it with CI=true.
func absent(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s (with CI=true this is not skipped)", reason)
	}
	noteSkip(t, reason)
	t.Skip(reason)
}

// noteSkip lets "make test" list the skipped tests, which "go test" shows only among all others, with -v.
func noteSkip(t testing.TB, reason string) {
	t.Helper()
	path := os.Getenv("TESTENV_SKIPS")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := fmt.Fprintf(file, "skipped %s: %s\n", t.Name(), reason); err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Write replaces a file, and makes its folder if need be. A text that begins with #! is executable.
func Write(t testing.TB, path, text string) string {
	t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	// A process that forks while the file is open for writing would make running it fail.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), mode))
	return path
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Contains fails the test unless a text has each of some parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.4000s", part, text)
		}
	}
}
