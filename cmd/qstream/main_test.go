package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// These tests run one at a time, since cobra keeps some state in globals.

var sampleLogs = testenv.Root("examples", "logs")

func releaseFile(name string) string { return testenv.Testdata("release-50742f0", name) }

// TestMain keeps the commands from this host's PBS and settings.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "QSTREAM_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("PBS_CONF_FILE", os.DevNull)
	m.Run()
}

// newRoot has the configuration with which the release's output was recorded.
func newRoot(stdout, stderr io.Writer, args []string) *cobra.Command {
	root := rootCommand()
	root.SetArgs(slices.Concat(args, []string{"--config", releaseFile("site.yaml")}))
	root.SetOut(stdout)
	root.SetErr(stderr)
	return root
}

// run returns the standard output of a command that must succeed.
func run(t *testing.T, args ...string) string {
	t.Helper()
	var stdout strings.Builder
	testenv.Must(t, newRoot(&stdout, io.Discard, args).ExecuteContext(t.Context()))
	return stdout.String()
}

func TestTheReportsAreThoseOfTheRelease(t *testing.T) {
	got := run(t, "report", "--by", "user,outcome", sampleLogs) +
		run(t, "report", "--by", "end_day,edh_application", "--format", "csv", sampleLogs) +
		run(t, "report", "--by", "node_classes,requested.ncpus", "--where", "outcome!=requeued",
			"--format", "json", sampleLogs)
	want := testenv.Read(t, releaseFile("output/sample.report.txt"))
	testenv.Equal(t, "reports", testenv.WithoutLastDigits(got), testenv.WithoutLastDigits(want))
}

// smallLog has a bad line, a job that still runs, one that waits, and a run that has ended.
const smallLog = "not a record\n" +
	"12/25/2026 10:00:00;S;2.h;user=bob start=1798192800 Resource_List.ncpus=1 \n" +
	"12/25/2026 10:00:00;Q;3.h;user=bob queue=workq \n" +
	"12/25/2026 10:00:00;E;1.h;user=ada ctime=1798190000 start=1798191000 end=1798192800 Exit_status=0\n"

func writeSmallLog(t *testing.T) string {
	return testenv.Write(t, filepath.Join(t.TempDir(), "20261225"), smallLog)
}

func TestConvertWritesWhatIsAskedFor(t *testing.T) {
	log := writeSmallLog(t)
	testenv.Equal(t, "events", strings.Count(run(t, "convert", "--to", "events", log), "\n"), 3)
	testenv.Equal(t, "jobs", strings.Count(run(t, "convert", "--to", "jobs", "--logs", log), "\n"), 1)
	testenv.Contains(t, run(t, "convert", "--to", "usage", log), `"user":"bob"`)
}

func TestAStrictConvertWritesAllAndThenFailsForItsRejects(t *testing.T) {
	var stdout, stderr strings.Builder
	root := newRoot(&stdout, &stderr, []string{"convert", "--to", "events", "--strict", writeSmallLog(t)})
	testenv.Equal(t, "error", fmt.Sprint(root.Execute()), "rejected lines: 1")
	testenv.Equal(t, "events", strings.Count(stdout.String(), "\n"), 3)
	testenv.Contains(t, stderr.String(), "rejected:")
}

func TestConvertReturnsAFailureToWrite(t *testing.T) {
	reader, writer := io.Pipe()
	testenv.Must(t, reader.Close())
	root := newRoot(writer, io.Discard, []string{"convert", "--to", "events", sampleLogs})
	testenv.Equal(t, "error", root.Execute(), io.ErrClosedPipe)
}

func TestAFlagOverridesAVariableAndThatTheFile(t *testing.T) {
	convert := []string{"convert", "--to", "events", writeSmallLog(t)}
	testenv.Contains(t, run(t, convert...), `"pinned"`)
	t.Setenv("QSTREAM_CLUSTER", "by-variable")
	testenv.Contains(t, run(t, convert...), `"by-variable"`)
	testenv.Contains(t, run(t, append(convert, "--cluster", "by-flag")...), `"by-flag"`)
}

func TestWrongUsageIsToldWithItsRemedy(t *testing.T) {
	for command, want := range map[string]string{
		"sink":                          "qstream sink needs a command",
		"convert --to xml":              "--to must be events, jobs or usage",
		"convert --to jobs":             "name the log files",
		"report":                        "say what to group by",
		"report --by user --format xml": "--format must be",
		"report --by user --where x":    "--where",
		"report --by user --from x":     "--from",
		"run --dry-run":                 "give --priority with it",
		"run --once":                    "give --logs PATH",
		"run":                           "give --logs PATH",
		"watch jobs":                    "no brokers",
		"replay":                        "--brokers",

		"report --by user --from 2026-08 --to 2026-08": "--to is exclusive",
	} {
		err := newRoot(io.Discard, io.Discard, strings.Fields(command)).ExecuteContext(t.Context())
		testenv.Contains(t, fmt.Sprint(err), want)
		testenv.Equal(t, command+" is wrong usage", errors.Is(err, config.ErrInvalid), true)
	}
}

func TestWhatRunOnceHasSentCanBeReportedAndWatched(t *testing.T) {
	t.Setenv("QSTREAM_BROKERS", strings.Join(kafkatest.StartEmpty(t).Config.Brokers, ","))
	testenv.Contains(t, run(t, "topology"), "TOPIC", "qstream.raw", "qstream.jobs")
	log := writeSmallLog(t)
	testenv.Contains(t, run(t, "run", "--once", "--logs", log), "Cluster pinned: 3 new records, 1 runs, 1 rejects.")
	testenv.Equal(t, "the topic's report", run(t, "report", "--by", "user"), run(t, "report", "--by", "user", log))
	testenv.Equal(t, "bob's events", strings.Count(run(t, "watch", "events", "--once", "--user", "bob"), "\n"), 2)
}

func TestTheDemoServesASimulatedClusterUntilItIsStopped(t *testing.T) {
	address := testenv.FreeAddress(t)
	demo := kafkatest.Go(t, func(ctx context.Context) error {
		return newRoot(io.Discard, io.Discard, []string{"demo", "--listen", address}).ExecuteContext(ctx)
	})
	testenv.Eventually(t, "the simulated cluster's metrics", func() bool {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		return err == nil && strings.Contains(string(metrics), `cluster="simulated"`)
	})
	testenv.Must(t, demo.Stop())
}

func TestSetupAndDoctorWorkWithoutPBS(t *testing.T) {
	testenv.Contains(t, run(t, "setup", "--priority"), "# PBS is not installed here", "job_sort_formula")
	testenv.Contains(t, run(t, "doctor"), "not installed here")
}
