// These tests give each file under deploy/ to the program that will read it.
package deploy_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	return files
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	analyze := testenv.Tool(t, "systemd-analyze")
	dir := t.TempDir()
	run(t, "cp", "-RL", "systemd/.", dir)
	// systemd checks that the program exists.
	for _, unit := range glob(t, dir+"/*.service") {
		testenv.Write(t, unit, strings.ReplaceAll(testenv.Read(t, unit), "/usr/bin/qstream", testenv.Binary(t)))
	}
	units := append(glob(t, dir+"/*.service"), glob(t, dir+"/*.timer")...)
	// A misspelt key is only a warning.
	if out := run(t, analyze, append([]string{"verify"}, units...)...); strings.Contains(out, "qstream") {
		t.Error(out)
	}
}

func TestUnitsStartCommandsThatExist(t *testing.T) {
	execStart := regexp.MustCompile(`(?m)^ExecStart=/usr/bin/qstream (.*)$`)
	for _, unit := range glob(t, "systemd/*.service") {
		command := execStart.FindStringSubmatch(testenv.Read(t, unit))[1]
		help := run(t, testenv.Binary(t), append(strings.Fields(command), "--help")...)
		if !strings.Contains(help, "Usage:\n  qstream "+command+" ") {
			t.Errorf("%s: qstream has no command %q", unit, command)
		}
	}
}

func TestRemovingThePackageStopsEveryUnit(t *testing.T) {
	script := testenv.Read(t, "package/preremove.sh")
	for _, unit := range append(glob(t, "systemd/*.service"), glob(t, "systemd/*.timer")...) {
		if !strings.Contains(script, " "+filepath.Base(unit)) {
			t.Errorf("preremove.sh does not name %s", unit)
		}
	}
}

func TestComposeAcceptsTheFile(t *testing.T) {
	run(t, testenv.Tool(t, "docker-compose"), "--file", "compose.yaml", "config", "--quiet")
}

const rules = "alerts/qstream.rules.yaml"

func TestPrometheusAcceptsTheRules(t *testing.T) {
	run(t, testenv.Tool(t, "promtool"), "check", "rules", rules)
}

func TestTheRulesMetricsAreDocumented(t *testing.T) {
	metrics := regexp.MustCompile(`qstream_\w+`).FindAllString(testenv.Read(t, rules), -1)
	testenv.Contains(t, testenv.Read(t, "../docs/operations.md"), metrics...)
}
