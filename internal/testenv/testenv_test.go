package testenv_test

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// recorder is a test that notes a failure or a skip, and passes neither on.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) end(outcome string) {
	r.outcome = outcome
	runtime.Goexit()
}

func (r *recorder) Errorf(string, ...any) { r.outcome = "failed" }
func (r *recorder) Fatal(...any)          { r.end("failed") }
func (r *recorder) Fatalf(string, ...any) { r.end("failed") }
func (r *recorder) Skip(...any)           { r.end("skipped") }
func (r *recorder) Skipf(string, ...any)  { r.end("skipped") }

func outcomeOf(t *testing.T, test func(testing.TB)) string {
	r := &recorder{TB: t, outcome: "passed"}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		test(r)
	}()
	<-ended
	return r.outcome
}

// setShort holds until the test ends, so no test here is parallel.
func setShort(t *testing.T, short bool) {
	before := strconv.FormatBool(testing.Short())
	testenv.Must(t, flag.Set("test.short", strconv.FormatBool(short)))
	t.Cleanup(func() { testenv.Must(t, flag.Set("test.short", before)) })
}

func TestShortSkipsWhatNeedsMoreThanGoEvenInCI(t *testing.T) {
	setShort(t, true)
	t.Setenv("CI", "true")
	for need, ask := range map[string]func(testing.TB){
		"Kafka":                func(t testing.TB) { testenv.Kafka(t) },
		"OpenSearch":           func(t testing.TB) { testenv.OpenSearch(t) },
		"a private Kafka":      func(t testing.TB) { testenv.PrivateKafka(t, testenv.KafkaOptions{}) },
		"a private OpenSearch": func(t testing.TB) { testenv.PrivateOpenSearch(t) },
		"the command":          func(t testing.TB) { testenv.Binary(t) },
		"a program":            func(t testing.TB) { testenv.Tool(t, "sh") },
	} {
		testenv.Equal(t, "a test that needs "+need, outcomeOf(t, ask), "skipped")
	}
}

func TestAMissingProgramIsAListedSkipButFailsInCI(t *testing.T) {
	setShort(t, false)
	skips := filepath.Join(t.TempDir(), "skips")
	t.Setenv("TESTENV_SKIPS", skips)
	t.Setenv("PATH", t.TempDir())
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		testenv.Equal(t, "with CI="+ci, outcomeOf(t, func(t testing.TB) { testenv.Tool(t, "kcat") }), want)
	}
	testenv.Equal(t, "the list", testenv.Read(t, skips), fmt.Sprintf("skipped %s: kcat is not on the PATH\n", t.Name()))
}

// Every other test relies on these, so this one does not.
func TestAssertionsFailOnlyWhenTheyShould(t *testing.T) {
	for i, c := range []struct {
		want   string
		assert func(testing.TB)
	}{
		{"passed", func(t testing.TB) { testenv.Equal(t, "", []int{1, 2}, []int{1, 2}) }},
		{"failed", func(t testing.TB) { testenv.Equal(t, "", []int{1, 2}, []int{2, 1}) }},
		{"passed", func(t testing.TB) { testenv.Contains(t, "abc", "a", "bc") }},
		{"failed", func(t testing.TB) { testenv.Contains(t, "abc", "a", "d") }},
		{"passed", func(t testing.TB) { testenv.Must(t, nil) }},
		{"failed", func(t testing.TB) { testenv.Must(t, exec.ErrNotFound) }},
	} {
		if got := outcomeOf(t, c.assert); got != c.want {
			t.Errorf("case %d %s, but should have %s", i, got, c.want)
		}
	}
}

func TestEventuallyAsksUntilItIsDone(t *testing.T) {
	asked := 0
	testenv.Eventually(t, "the third time", func() bool {
		asked++
		return asked == 3
	})
	testenv.Equal(t, "times asked", asked, 3)
}

func TestAWrittenScriptCanBeRun(t *testing.T) {
	script := testenv.Write(t, filepath.Join(t.TempDir(), "new", "script"), "#!/bin/sh\necho hello\n")
	output, err := exec.Command(script).Output()
	testenv.Must(t, err)
	testenv.Equal(t, "the output", string(output), "hello\n")
}
